# The outside clients that the transports are tested with.
dpkg -s curl openssl >/dev/null 2>&1 || apt-get install -y --no-install-recommends curl openssl
if ! command -v grpcurl >/dev/null; then
    grpcurl_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/casemate-ci/grpcurl
    [ -x "$grpcurl_prefix/bin/grpcurl" ] || micromamba create -q -y -p "$grpcurl_prefix" -c conda-forge grpcurl
    ln -s "$grpcurl_prefix/bin/grpcurl" "$VIRTUAL_ENV/bin/"
fi
