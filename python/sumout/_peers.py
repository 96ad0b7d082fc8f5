"""Models from pgmpy and pyAgrum, read through their own methods so that neither is imported."""

from typing import Any

import numpy as np

from ._builders import GaussianBuilder, ModelBuilder
from ._errors import InputError
from ._model import Model


def _is_a(model: object, package: str, *kinds: str) -> bool:
    return any(base.__module__.lower().startswith(package) and base.__name__ in kinds for base in type(model).__mro__)


def from_pgmpy(model: Any) -> Model:
    """Copies a discrete Bayesian network, Markov network, factor graph or linear-Gaussian network of pgmpy.

    Names and states that are not strings become the strings that `str` gives.
    """
    name = str(getattr(model, "name", "") or "model")
    if _is_a(model, "pgmpy", "LinearGaussianBayesianNetwork"):
        gaussian = GaussianBuilder(name)
        for own in _conditionals(model):
            weights = dict(zip(map(str, own.evidence), own.beta[1:], strict=True))
            gaussian.variable(str(own.variable), own.beta[0], weights, own.std**2)
        return gaussian.build()
    is_field = _is_a(model, "pgmpy", "DiscreteMarkovNetwork", "MarkovNetwork", "FactorGraph")
    if not is_field and not _is_a(model, "pgmpy", "DiscreteBayesianNetwork", "BayesianNetwork"):
        raise TypeError(f"from_pgmpy takes a Bayesian network, Markov network or factor graph, not {type(model)}")
    tables, builder = model.get_factors() if is_field else _conditionals(model), ModelBuilder(name, field=is_field)
    states: dict[Any, list[Any]] = {}
    for table in tables:
        for variable in table.variables if is_field else [table.variable]:
            states.setdefault(variable, table.state_names[variable])
    for variable, listed in states.items():
        builder.variable(str(variable), map(str, listed))
    for table in tables:
        scope, values = [str(variable) for variable in table.variables], _aligned(table, states)
        if is_field:
            builder.factor(scope, values)
        else:
            builder.conditional(scope[0], scope[1:], np.moveaxis(values, 0, -1))
    return builder.build()


def _conditionals(model: Any) -> list[Any]:
    found = {table.variable: table for table in model.get_cpds()}
    for variable in model.nodes():
        if variable not in found:
            raise InputError(f"`{variable}` has no CPD; add one, or fit the model first")
    return [found[variable] for variable in model.nodes()]


def _aligned(table: Any, states: dict[Any, list[Any]]) -> Any:
    """Each of pgmpy's tables lists the states for itself, and two may list them in different orders."""
    values = np.asarray(table.values)
    for axis, variable in enumerate(table.variables):
        own, declared = table.state_names[variable], states.get(variable, [])
        if set(own) != set(declared):
            raise InputError(
                f"`{variable}` has the states {own} in the table over {table.variables}, and {declared} elsewhere; "
                "give every table the same `state_names`"
            )
        values = values if own == declared else values.take([own.index(state) for state in declared], axis)
    return values


def from_pyagrum(model: Any) -> Model:
    """Copies a `BayesNet` or a `MarkovRandomField` of pyAgrum."""
    is_field = _is_a(model, "pyagrum", "MarkovRandomField")
    if not is_field and not _is_a(model, "pyagrum", "BayesNet"):
        raise TypeError(f"from_pyagrum takes a BayesNet or a MarkovRandomField, not {type(model)}")
    builder, nodes = ModelBuilder(model.propertyWithDefault("name", "model"), field=is_field), sorted(model.nodes())
    for node in nodes:
        builder.variable(model.variable(node).name(), model.variable(node).labels())
    for table in map(model.factor, model.factors()) if is_field else map(model.cpt, nodes):
        # pyAgrum's first variable changes fastest, so its arrays have their axes in reverse.
        scope = list(reversed(table.names))
        if is_field:
            builder.factor(scope, table.toarray())
        else:
            builder.conditional(scope[-1], scope[:-1], table.toarray())
    return builder.build()
