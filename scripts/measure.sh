#!/usr/bin/env bash
# Takes every figure in results/README.md again, into results/current. Needs SUMOUT_CORPUS, a C compiler and an
# otherwise idle machine. Name parts to run only those: speed accuracy exact orders bench peers tests.
set -euo pipefail
cd "$(dirname "$0")/.."
out=results/current
tools=target/python-tools
mkdir -p "$out"
[ -n "${SUMOUT_BINARY:-}" ] || cargo build --release
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check pyagrum==3.3.1

speed() { "$tools/bin/python" scripts/sampler_speed.py >"$out/sampler-speed.md"; }
accuracy() { "$tools/bin/python" scripts/sampler_accuracy.py >"$out/sampler-accuracy.md"; }
exact() { "$tools/bin/python" scripts/exact_speed.py >"$out/exact.md"; }
orders() {
    "$tools/bin/python" scripts/order_quality.py --jobs 2 >"$out/orders.md"
    "$tools/bin/python" scripts/order_quality.py --jobs 2 --seed 1 --renumber >"$out/orders-renumbered.md"
}
bench() {
    rm -rf "$out/default"
    "${SUMOUT_BINARY:-target/release/sumout}" bench --out "$out/default"
}
peers() {
    [ -d external/bnlearn ] || scripts/fetch-bnlearn.sh
    [ -d external/peers ] || scripts/install-peers.sh
    for suite in peers order-peers; do
        rm -rf "${out:?}/$suite"
        "${SUMOUT_BINARY:-target/release/sumout}" bench "workloads/$suite.toml" --out "$out/$suite"
    done
}
tests() { cargo test --release --test corpus -- --ignored; }

for part in ${*:-speed accuracy exact orders bench peers tests}; do
    echo "measuring: $part"
    "$part"
done
