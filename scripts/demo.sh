#!/bin/sh
# Installs humwatch and runs its demo. Arguments go to `humwatch demo`.
set -eu
root=$(dirname "$0")/..
sh "$root/scripts/install.sh" >&2
exec "$root/.venv/bin/humwatch" demo "$@"
