#!/usr/bin/env bash
# Builds the image with buildah, with no Docker engine and no image registry, and plays against it.
# Run it as root on Debian 12, where `python3` has Casemate installed. It needs:
#   apt-get install --no-install-recommends buildah mmdebstrap crun python3
# A folder given as the argument keeps the base system and the wheels for the next run.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
cache=$(realpath "${1:-$scratch}")
trap 'rm -rf "$scratch"' EXIT

export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$scratch/storage.conf
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/root"\nrunroot = "%s/run"\n' "$scratch" "$scratch" \
    >"$CONTAINERS_STORAGE_CONF"

# Debian with its own Python stands in for the official Python image.
if [ ! -f "$cache/base.tar" ]; then
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sort -u | sed -n 1p)
    mmdebstrap --quiet --mode=root --variant=apt --include=python3,python3-venv,ca-certificates \
        bookworm "$cache/unfinished.tar" "$mirror"
    mv "$cache/unfinished.tar" "$cache/base.tar"
fi
base=$(buildah from scratch)
buildah add --quiet "$base" "$cache/base.tar" /
buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" localhost/base

# The wheels must suit Debian's Python, which need not be the one on the path.
python3 -m pip --python /usr/bin/python3 download --quiet --dest "$cache/wheels" --constraint constraints.txt \
    ".[postgres]" hatchling
printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$scratch/pip.conf"
buildah build --format docker --pull-never --build-arg BASE=localhost/base --tag localhost/casemate \
    --volume "$cache/wheels:/wheels:ro" --volume "$scratch/pip.conf:/etc/pip.conf:ro" .

python3 deploy/image/play.py localhost/casemate
