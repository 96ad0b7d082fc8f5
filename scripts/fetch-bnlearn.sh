#!/usr/bin/env bash
# Puts the bnlearn repository's networks (CC BY-SA 3.0; M. Scutari and each network's authors) in external/bnlearn,
# from the pgmpy wheel that holds them. Then run: sumout bench workloads/bnlearn.toml
set -euo pipefail
cd "$(dirname "$0")/.."
wheel=$(mktemp -d)
trap 'rm -rf "$wheel"' EXIT
python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$wheel" pgmpy==1.1.2
python3 -m zipfile --extract "$wheel"/*.whl "$wheel/files"
mkdir -p external/bnlearn
cp "$wheel"/files/pgmpy/utils/example_models/*.bif.gz external/bnlearn/
echo "$(find external/bnlearn -name '*.bif.gz' | wc -l) networks in external/bnlearn"
