"""`help()` on any public name tells a stranger what it takes, what it gives and how to call it."""

import dataclasses
import doctest
import inspect
import re

import pytest

import cv_engine

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (cv_engine, cv_engine.plot)
    for name in module.__all__
    if not name.isupper()
}
MODULES = {name: thing for name, thing in PUBLIC.items() if inspect.ismodule(thing)}
CALLABLES = {name: thing for name, thing in PUBLIC.items() if name not in MODULES}


def described(thing, *headings):
    """The names that these sections of a docstring list, one or several to a line."""
    sections = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    text = "\n".join(body for heading, body in zip(sections[1::2], sections[2::2], strict=True) if heading in headings)
    listed = re.findall(r"^([\w*]+(?:, [\w*]+)*)(?: :|$)", text, flags=re.MULTILINE)
    return {name.strip("*") for names in listed for name in names.split(", ")}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_opens_with_a_summary(name):
    assert (PUBLIC[name].__doc__ or "").split("\n\n")[0].strip().endswith((".", "?"))


@pytest.mark.parametrize("name", CALLABLES)
def test_a_public_name_has_an_example_that_runs(name):
    examples = doctest.DocTestParser().get_examples(CALLABLES[name].__doc__ or "")
    assert any(doctest.SKIP not in example.options for example in examples)


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_and_field_is_described(name):
    thing = CALLABLES[name]
    if dataclasses.is_dataclass(thing):
        names = [field.name for field in dataclasses.fields(thing)]
    elif inspect.isclass(thing) and issubclass(thing, Exception):  # Users catch these, and never make one.
        names = []
    else:
        names = list(inspect.signature(thing).parameters)
    assert {name for name in names if not name.startswith("_")} <= described(thing, "Parameters", "Attributes")


@pytest.mark.parametrize("name", [name for name, thing in CALLABLES.items() if inspect.isfunction(thing)])
def test_a_function_says_what_it_returns(name):
    function = CALLABLES[name]
    assert function.__annotations__["return"] in (None, "None") or "Returns\n---" in inspect.cleandoc(function.__doc__)
