"""The numpydoc docstrings of the public API match its signatures, and their examples run."""

import doctest
import inspect
import re

import pytest

import emorun

SECTION_PATTERN = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)


def list_entries(value, section):
    """Return the header line of each entry in one section of the docstring of `value`."""
    _, *parts = SECTION_PATTERN.split(inspect.getdoc(value) or "")
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    return re.findall(r"^\S.*", sections.get(section, ""), re.MULTILINE)


def parse_entries(value, section):
    """Return the type description of each name in a section. One entry can list several names."""
    headers = (entry.partition(" : ") for entry in list_entries(value, section))
    return {name.lstrip("*"): description for names, _, description in headers for name in names.split(", ")}


def list_callables():
    """Return the public functions, the estimator classes, and the public methods that emorun defines."""
    callables = []
    for value in (getattr(emorun, name) for name in emorun.__all__):
        # Users never construct these two.
        if value not in (emorun.InputError, emorun.TrainedModel):
            callables.append(value)
        for name, method in inspect.getmembers(value, inspect.isfunction):
            if not name.startswith("_") and method.__module__.startswith("emorun."):
                callables.append(method)
    return list(dict.fromkeys(callables))


@pytest.mark.parametrize("value", list_callables(), ids=lambda value: value.__qualname__)
def test_documented_parameters_match_the_signature(value):
    signature, documented = inspect.signature(value), parse_entries(value, "Parameters")
    assert list(documented) == [name for name in signature.parameters if name != "self"]
    for name, description in documented.items():
        default = signature.parameters[name].default
        if description and default not in (None, inspect.Parameter.empty):
            assert description.replace('"', "'").endswith(f", default={default!r}"), name
        elif description:
            assert "default=" not in description, name
    returns_value = signature.return_annotation is not None
    assert bool(list_entries(value, "Returns") or list_entries(value, "Yields")) == returns_value


@pytest.mark.parametrize("name", emorun.__all__)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = getattr(emorun, name)
    assert list_entries(value, "Examples")
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(value), {}, name, None, 0)
    assert any(example.want for example in examples.examples)
    assert doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(examples).failed == 0


@pytest.mark.parametrize("name", [name for name in emorun.__all__ if hasattr(getattr(emorun, name), "fit")])
def test_documented_attributes_exist_after_fit(name):
    arguments = [emorun.LDAClassifier()] if name == "SequentialFeatureSelector" else []
    estimator = getattr(emorun, name)(*arguments).fit([[value] for value in range(40)], [0] * 20 + [1] * 20)
    assert set() < set(parse_entries(estimator, "Attributes")) <= set(vars(estimator))


def test_documented_model_attributes_are_its_properties():
    properties = dict(inspect.getmembers(emorun.TrainedModel, lambda member: isinstance(member, property)))
    assert set(parse_entries(emorun.TrainedModel, "Attributes")) == set(properties)
    assert all(member.__doc__ for member in properties.values())
