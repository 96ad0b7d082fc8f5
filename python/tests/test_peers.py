"""Converted models give the answers of the peers that they came from, and the peers read our files."""

from pathlib import Path

import numpy as np
import pytest
import sumout
from test_corpus import CORPUS


def test_pyagrum_networks_and_fields():
    gum = pytest.importorskip("pyagrum")
    random_fields = pytest.importorskip("pyagrum.markov_random_field")
    gum.initRandom(1)
    network, field = gum.fastBN("A{x|y|z}->C[4]<-B->D;C->D"), gum.fastMRF("A{x|y|z}--B--C[4];C--D")
    for model, engine in ((network, gum.LazyPropagation), (field, random_fields.ShaferShenoyMRFInference)):
        peer = engine(model)
        peer.setEvidence({"D": 1})
        for variable, found in sumout.from_pyagrum(model).query({"D": 1}).marginals.items():
            assert list(found.values()) == pytest.approx(peer.posterior(variable).tolist())


def test_pgmpy_networks_fields_and_gaussians():
    pytest.importorskip("pgmpy")
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork, LinearGaussianBayesianNetwork

    network = DiscreteBayesianNetwork.get_random(n_nodes=6, edge_prob=0.6, n_states=3, seed=1)
    last = list(network.nodes())[-1]
    for variable, found in sumout.from_pgmpy(network).query({last: 2}).marginals.items():
        expected = VariableElimination(network).query([variable], {last: 2}, show_progress=False).values
        assert list(found.values()) == pytest.approx(expected)

    crossed = DiscreteBayesianNetwork([("A", "B")])
    crossed.add_cpds(TabularCPD("A", 2, [[0.9], [0.1]], state_names={"A": ["no", "yes"]}))
    with pytest.raises(sumout.InputError, match="`B` has no CPD"):
        sumout.from_pgmpy(crossed)
    crossed.add_cpds(TabularCPD("B", 2, [[0.3, 1], [0.7, 0]], ["A"], [2], {"A": ["yes", "no"], "B": [0, 1]}))
    assert sumout.from_pgmpy(crossed).query({"A": "yes"}).marginals["B"]["1"] == pytest.approx(0.7)

    field = DiscreteMarkovNetwork([("A", "B")])
    field.add_factors(DiscreteFactor(["A", "B"], [2, 3], np.arange(6)))
    assert sumout.from_pgmpy(field).query().marginals["B"]["2"] == pytest.approx(7 / 15)

    gaussian = LinearGaussianBayesianNetwork([("X", "Y")])
    gaussian.add_cpds(LinearGaussianCPD("X", [1], 2), LinearGaussianCPD("Y", [5, 3], 4, ["X"]))
    mean, covariance = gaussian.to_joint_gaussian()
    found = sumout.from_pgmpy(gaussian).query(joint=True)
    assert found.covariance == pytest.approx(covariance) and found.marginals["Y"]["mean"] == pytest.approx(mean[1])


@pytest.mark.parametrize("convert", [sumout.from_pgmpy, sumout.from_pyagrum])
def test_anything_else_is_refused_by_its_type(convert):
    with pytest.raises(TypeError, match="str"):
        convert("asia")


FARM = Path(__file__).resolve().parents[2] / "tests/files/farm.bif"
MODELS = [FARM, *(path for name in ("alarm", "hepar2", "win95pts") for path in CORPUS.glob(f"bif/{name}.bif*"))]


def saved(path, folder, extension):
    """The file that we write, and our marginals of the model that it came from."""
    model = sumout.load(path)
    model.save(folder / f"saved.{extension}")
    return str(folder / f"saved.{extension}"), model.query().marginals


@pytest.mark.filterwarnings("ignore:.*lossy-format")
@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_pyagrum_reads_what_we_write(path, extension, tmp_path):
    gum = pytest.importorskip("pyagrum")
    file, expected = saved(path, tmp_path, extension)
    peer = gum.LazyPropagation(gum.loadBN(file))
    for variable, states in expected.items():
        # Some of its readers keep single precision.
        assert peer.posterior(variable).tolist() == pytest.approx(list(states.values()), abs=1e-6)


@pytest.mark.filterwarnings("ignore:.*lossy-format")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_pgmpy_reads_the_xdsl_that_we_write(path, tmp_path):
    """pyAgrum 3.3.1 reverses the parents in this format, so it cannot judge."""
    pytest.importorskip("pgmpy")
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import XDSLReader

    file, expected = saved(path, tmp_path, "xdsl")
    peer = VariableElimination(XDSLReader(file).get_model())
    for variable, states in expected.items():
        assert peer.query([variable], show_progress=False).values == pytest.approx(list(states.values()))


@pytest.mark.filterwarnings("ignore:.*lossy-format")
def test_pgmpy_reads_the_uai_that_we_write(tmp_path):
    pytest.importorskip("pgmpy")
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import UAIReader

    builder = sumout.ModelBuilder(field=True).variable(0, [0, 1]).variable(1, [0, 1, 2]).variable(2, [0, 1])
    builder.factor([1, 0], [[1, 2], [3, 4], [5, 7]]).factor([1, 2], [[1, 0], [2, 9], [0.5, 1]])
    builder.build().save(tmp_path / "field.json")
    file, expected = saved(tmp_path / "field.json", tmp_path, "uai")
    peer = VariableElimination(UAIReader(file).get_model())
    for variable, states in expected.items():
        found = peer.query([f"var_{variable}"], show_progress=False).values
        assert found / found.sum() == pytest.approx(list(states.values()))
