#!/usr/bin/env bash
# Takes every figure in results/README.md again, into results/current. Needs SUMOUT_CORPUS, a C compiler and an
# otherwise idle machine. Name parts to run only those:
# speed accuracy exact orders bench peers noise files images python tests.
set -euo pipefail
cd "$(dirname "$0")/.."
out=results/current
tools=target/python-tools
sumout=${SUMOUT_BINARY:-target/release/sumout}
mkdir -p "$out"
[ -n "${SUMOUT_BINARY:-}" ] || cargo build --release
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt

speed() {
    "$tools/bin/python" scripts/sampler_speed.py >"$out/sampler-speed.md"
    if grep --quiet avx512bw /proc/cpuinfo; then
        "$tools/bin/python" scripts/sampler_speed.py lw gibbs --simd avx2 --repeats 1 >>"$out/sampler-speed.md"
    fi
}
accuracy() { "$tools/bin/python" scripts/sampler_accuracy.py >"$out/sampler-accuracy.md"; }
exact() { "$tools/bin/python" scripts/exact_speed.py >"$out/exact.md"; }
orders() {
    "$tools/bin/python" scripts/order_quality.py --jobs 2 >"$out/orders.md"
    "$tools/bin/python" scripts/order_quality.py --jobs 2 --seed 1 --renumber >"$out/orders-renumbered.md"
}
bench() {
    rm -rf "$out/default"
    "$sumout" bench --out "$out/default"
}
peers() {
    [ -d external/bnlearn ] || scripts/fetch-bnlearn.sh
    [ -d external/peers ] || scripts/install-peers.sh
    for suite in peers order-peers; do
        rm -rf "${out:?}/$suite"
        "$sumout" bench "workloads/$suite.toml" --out "$out/$suite"
    done
}
# The exit status of `compare` for ten reruns of one binary, and for one slowed by four busy processes.
noise() {
    runs=$(mktemp -d)
    rerun() {
        "$sumout" bench quick --out "$runs/$1" >/dev/null
        "$sumout" compare "$runs/base" "$runs/$1" >/dev/null && echo "$1: 0" || echo "$1: $?"
    }
    "$sumout" bench quick --out "$runs/base" >/dev/null
    for number in $(seq 10); do rerun "rerun $number"; done >"$out/compare-noise.txt"
    for _ in 1 2 3 4; do timeout 120 sh -c 'while :; do :; done' & done
    rerun slowed >>"$out/compare-noise.txt"
    jobs -p | xargs kill
    rm -rf "$runs"
}
files() { "$tools/bin/python" scripts/file_limits.py >"$out/files.md"; }
images() { "$tools/bin/python" scripts/denoise_figures.py >"$out/denoising.md"; }
python() {
    PROFILE=release scripts/test-python.sh
    "$tools/bin/python" scripts/python_speed.py >"$out/python.md"
}
tests() { cargo test --release --features gpu --test corpus --test gpu -- --ignored --nocapture --test-threads 1; }

for part in ${*:-speed accuracy exact orders bench peers noise files images python tests}; do
    echo "measuring: $part"
    "$part"
done
