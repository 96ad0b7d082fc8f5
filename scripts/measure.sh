#!/usr/bin/env bash
# Takes the figures of results/README.md again, into results/current. Run it on an otherwise idle machine.
#
#   scripts/measure.sh            every part
#   scripts/measure.sh PART...    only those; `readme` stands for the parts behind the README's figures
#   scripts/measure.sh --list     the parts, and about how long each takes
#
# SUMOUT_BINARY names a build to use. A part that fails does not stop the others.
set -euo pipefail
cd "$(dirname "$0")/.."
out=results/current
tools=target/python-tools
sumout=${SUMOUT_BINARY:-target/release/sumout}

# Each is a function below. Its seconds are for two cores, with nothing left to build or install. It needs a clone
# alone, or the corpus that SUMOUT_CORPUS names.
parts='
plain        100  clone   Sampler speed against the plain samplers
peers        110  clone   Likelihood weighting against bnlearn, pgmpy and pyAgrum
exact_peers  200  clone   One exact query against each engine of pgmpy and pyAgrum
repeats      200  clone   Repeated queries against the kept engines of pyAgrum
ising_peers  420  clone   Gibbs on Ising models against dwave-samplers, OpenJij and THRML
batches       60  clone   Exact batches against each engine of pyAgrum
learning      60  clone   EM against pyAgrum, its memory, and a diagnosis
order_peers   30  clone   Elimination orders against omeco, NetworkX and pyAgrum
path_peers    70  clone   Contraction paths against omeco and cotengra
mpe_peers    100  clone   Explanations and marginal MAP against toulbar2
tempering    200  clone   Time to the same error against peapods, on a critical lattice and a spin glass
tuned         60  clone   What an order tuned for a query gains
gates         50  clone   A diagnosis network of noisy-OR findings
bench         30  clone   The default suite
wide          60  clone   Samplers where exact methods refuse
multimodal    40  clone   Samplers on models with several modes
study        150  clone   The study of docs/studies.md
suite_size    30  clone   The time of bench and report, against the number of workloads
limits        70  clone   Whether --time and --memory are kept, and batches are linear in their input
noise         90  clone   Whether compare tells a slowdown from noise
images        20  clone   De-noising
speed        200  corpus  Sampler speed against the C yardstick, by SIMD level and threads
spins        150  corpus  Gibbs on Ising models against the C probe, and on two threads
cost_model    40  corpus  Whether the expected time of an order tells the quicker of two
accuracy     320  corpus  Sampler accuracy and warnings
hard         850  corpus  Sampling on models with several modes
exact        120  corpus  Exact queries on the public sets
orders       200  corpus  Elimination orders against the best known
paths         30  corpus  Contraction paths in 10 s, against the records
records      180  corpus  In 90 s on two threads, the two whose records stand after 10 s
capped        60  corpus  Exact queries under a cap on memory
search       130  corpus  Explanations and marginal MAP past the reach of a tree
marginals     60  corpus  Marginals past that reach
files         60  corpus  Large and hostile files
python       200  corpus  Python and Dask
tests        400  corpus  The whole of the corpus tier, hard random models, the shaders, and the reports in Chromium and pdflatex
'
readme_parts='plain peers exact_peers repeats ising_peers batches order_peers'

# Runs a script with the pinned Python packages.
with_tools() {
    [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
    "$tools/bin/python" "$@"
}
install_peers() {
    python3 scripts/fetch.py bnlearn
    cmp --silent scripts/install-peers.sh external/peers/installed || scripts/install-peers.sh
}
# Runs a script with a release build of the Python package, and with the peers.
with_package() {
    install_peers
    external/peers/python/bin/pip install --quiet --disable-pip-version-check ./python
    external/peers/python/bin/python "$@"
}
# Runs a suite into $out/NAME, and keeps its records and findings. `sumout report` makes the rest again.
suite() {
    local folder status=0
    folder=$out/$(basename "$1" .toml)
    rm -rf "$folder"
    "$sumout" bench "$1" --out "$folder" || status=$?
    "$sumout" report "$folder" | grep -v '^Report: ' >"$folder/findings.txt"
    rm -rf "$folder"/{report.{html,md,csv},estimates,suite-as-run.toml}
    return $status
}

plain() {
    local yardstick=${SUMOUT_CORPUS:-.}/yardstick/yardstick.c flags=()
    [ ! -f "$yardstick" ] || flags=(--yardstick "$yardstick")
    python3 scripts/fetch.py bnlearn
    python3 scripts/plain_speed.py "${flags[@]}" | tee "$out/plain-speed.md"
}
peers() {
    install_peers
    suite workloads/peers.toml
}
exact_peers() {
    install_peers
    suite workloads/exact-peers.toml
}
repeats() { with_package scripts/repeated_queries.py peers | tee "$out/repeated-queries.md"; }
tuned() { with_package scripts/repeated_queries.py orders | tee "$out/tuned-orders.md"; }
ising_peers() {
    install_peers
    suite workloads/ising-peers.toml
    python3 scripts/update_rates.py "$out/ising-peers/records.jsonl" | tee "$out/update-rates.md"
}
tempering() {
    install_peers
    external/peers/ising/bin/python scripts/tempering_peer.py | tee "$out/tempering-peer.md"
}
gates() { python3 scripts/noisy_gates.py | tee "$out/noisy-gates.md"; }
spins() { with_tools scripts/spin_speed.py >"$out/spin-speed.md"; }
cost_model() { python3 scripts/cost_model.py | tee "$out/cost-model.md"; }
batches() {
    install_peers
    external/peers/python/bin/python scripts/batch_peer.py | tee "$out/batches.md"
}
learning() {
    install_peers
    external/peers/python/bin/python scripts/learning_speed.py | tee "$out/learning.md"
}
order_peers() {
    install_peers
    suite workloads/order-peers.toml
}
path_peers() {
    install_peers
    suite workloads/contraction-peers.toml
}
bench() { suite default; }
wide() { suite wide; }
multimodal() { suite multimodal; }
study() {
    local here=$PWD
    mkdir -p target/study
    rm -rf target/study/ising-study
    with_package --version
    (cd target/study && "$here/external/peers/python/bin/python" "$here/examples/study/study.py") | tee "$out/study.txt"
}
suite_size() { python3 scripts/suite_size.py | tee "$out/suite-size.md"; }
limits() { python3 scripts/limits.py | tee "$out/limits.md"; }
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
images() { with_tools scripts/denoise_figures.py >"$out/denoising.md"; }
speed() {
    with_tools scripts/sampler_speed.py --simd avx2 >"$out/sampler-speed.md"
    if grep --quiet avx512bw /proc/cpuinfo; then
        with_tools scripts/sampler_speed.py lw gibbs --repeats 1 >>"$out/sampler-speed.md"
    fi
}
accuracy() { with_tools scripts/sampler_accuracy.py >"$out/sampler-accuracy.md"; }
hard() { with_tools scripts/hard_models.py >"$out/hard-models.md"; }
exact() { with_tools scripts/exact_speed.py >"$out/exact.md"; }
orders() { with_tools scripts/order_quality.py --jobs 2 >"$out/orders.md"; }
paths() { python3 scripts/contraction_quality.py --jobs 2 | tee "$out/paths.md"; }
records() { python3 scripts/contraction_quality.py reg3_250 qft_27 --time 90 --threads 2 | tee "$out/paths-90s.md"; }
capped() { python3 scripts/capped_speed.py | tee "$out/capped.md"; }
search() { for task in mpe mmap; do with_tools scripts/search_quality.py --only $task; done >"$out/search.md"; }
marginals() { with_tools scripts/search_quality.py --only wide >"$out/wide-marginals.md"; }
mpe_peers() {
    install_peers
    python3 scripts/fetch.py uai
    suite workloads/mpe.toml
    suite workloads/mmap.toml
}
files() { with_tools scripts/file_limits.py >"$out/files.md"; }
python() {
    with_tools --version
    PROFILE=release scripts/test-python.sh
    with_tools scripts/python_speed.py >"$out/python.md"
}
tests() {
    cargo test --release --package sumout --package sumout-gpu --features gpu -- --ignored --nocapture --test-threads 1
}

field() { awk -v part="$1" -v column="$2" '$1 == part { print $column }' <<<"$parts"; }
refuse() {
    echo "$1" >&2
    exit 2
}

if [ "${1:-}" = --list ] || [ "${1:-}" = --help ]; then
    printf 'part     seconds  needs   measures%s\nreadme stands for: %s\n' "$parts" "$readme_parts"
    exit
fi
wanted=${*:-$(awk '{ print $1 }' <<<"$parts")}
wanted=${wanted//readme/$readme_parts}
expected=0
for part in $wanted; do
    [ -n "$(field "$part" 2)" ] || refuse "no part is named $part; --list shows them"
    [ "$(field "$part" 3)" = clone ] || [ -n "${SUMOUT_CORPUS:-}" ] ||
        refuse "$part needs SUMOUT_CORPUS; name parts that need only a clone, such as readme"
    expected=$((expected + $(field "$part" 2)))
done
mkdir -p "$out"
[ -n "${SUMOUT_BINARY:-}" ] || cargo build --release
echo "measuring, for about $((expected / 60 + 1)) min"

summary=''
failures=0
for part in $wanted; do
    echo "== $part"
    started=$SECONDS
    # As the left side of `||`, a part would run on past its own errors.
    set +e
    (
        set -e
        "$part"
    )
    status=$?
    set -e
    summary+="$part: $((SECONDS - started)) s, exit status $status"$'\n'
    failures=$((failures + (status != 0)))
done
printf '\n%s' "$summary"
[ $failures = 0 ]
