"""Every public function, class and method says what it takes and gives, and has an example that runs."""

import doctest
import inspect
import re

import matplotlib
import pytest
from matplotlib import pyplot

import minrisk as mr
from minrisk.curves import roc
from minrisk.deploy import spark
from tests.support import ROOT

# Members that the package itself uses, or that scikit-learn prescribes.
INTERNAL = {
    "goal",
    "own_limits",
    "loss_for",
    "values",
    "bind",
    "named_columns",
    "get_metadata_routing",
    "with_warnings",
    "with_notes",
    "replace",
    "require_classes",
}


def public():
    modules = {"mr": mr, "mr.curves": mr.curves, "mr.plot": mr.plot, "spark": spark}
    for prefix, module in modules.items():
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isclass(thing) and issubclass(thing, Exception):
                continue
            yield f"{prefix}.{name}", thing
            for member in vars(thing) if inspect.isclass(thing) else ():
                method = getattr(thing, member)
                is_ours = inspect.isroutine(method) and method.__module__.startswith("minrisk")
                if is_ours and not member.startswith("_") and member not in INTERNAL:
                    yield f"{prefix}.{name}.{member}", method


PUBLIC = dict(public())


@pytest.mark.parametrize("name", PUBLIC)
def test_each_argument_and_the_result_are_described(name):
    thing, text = PUBLIC[name], inspect.getdoc(PUBLIC[name])
    signature = inspect.signature(thing)
    arguments = signature.parameters
    described = re.findall(r"\w+", " ".join(re.findall(r"^(\S.*?)(?: :.*)?\n    ", text, re.MULTILINE)))
    if thing is mr.Summary:
        # Its arguments are its keys, for which the docstring points to the reference. `profile` is internal.
        reference = (ROOT / "docs" / "reference" / "summary.md").read_text(encoding="utf-8")
        arguments, described = thing.model_fields, ["profile", *re.findall(r"`(\w+)`", reference)]
    assert [argument for argument in arguments if argument not in ["self", *described]] == []
    assert inspect.isclass(thing) or signature.return_annotation is None or "\nReturns\n" in text


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    assert test.examples
    failures = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
    pyplot.close("all")
    assert not failures


def test_curves_is_a_module_that_can_be_imported_from():
    assert roc is mr.curves.roc
