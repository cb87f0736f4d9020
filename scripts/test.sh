#!/bin/sh
# Installs everything that the tests need, and runs them. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
sh scripts/install.sh test
# Many tests wait on real processes, so more run at once than there are cores.
exec .venv/bin/pytest -q -n 3 --dist loadfile "$@"
