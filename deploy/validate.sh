#!/usr/bin/env bash
# Checks what cannot be run without a container engine or a cluster. The tools come with the dev extra.
set -euo pipefail
cd "$(dirname "$0")"
hadolint ../Dockerfile
check-jsonschema --builtin-schema vendor.compose-spec compose.yaml
kubernetes-validate --strict kubernetes/*.yaml
