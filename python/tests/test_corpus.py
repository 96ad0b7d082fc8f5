"""The published networks, against the corpus's answers. Skipped unless SUMOUT_CORPUS names the corpus."""

import gzip
import json
import os
import pickle
from pathlib import Path

import pytest
import sumout

ROOT = Path(os.environ.get("SUMOUT_CORPUS", "."))
CORPUS = ROOT / "corpus" if (ROOT / "corpus").is_dir() else ROOT
QUERIES = sorted(CORPUS.glob("queries/*.json*")) if "SUMOUT_CORPUS" in os.environ else []


def network(queries):
    return next(CORPUS.glob(f"bif/{queries.name.split('.')[0]}.bif*"))


def marked(queries):
    return pytest.param(queries, id=queries.name, marks=[pytest.mark.slow] * (network(queries).stat().st_size > 9000))


@pytest.mark.parametrize("path", [marked(queries) for queries in QUERIES])
def test_exact_answers_and_the_same_model_after_pickling(path):
    model = sumout.load(network(path))
    assert pickle.dumps(pickle.loads(pickle.dumps(model))) == pickle.dumps(model)
    for case in json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())["cases"]:
        answer = model.query(evidence=case["evidence"], method="jt")
        assert answer.ln_evidence == pytest.approx(case["ln_evidence"], abs=1e-8)
        for variable, expected in case["marginals"].items():
            assert answer.marginals[variable] == pytest.approx(expected, abs=1e-9)
