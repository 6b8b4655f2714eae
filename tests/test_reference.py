"""Every public name has a page, a docstring, an example, and types that say something."""

import inspect
import re
import runpy
import typing
from pathlib import Path

import pytest

import ringfence as rf

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(rf, name) for name in rf.__all__ if name != "trace"}
PUBLIC |= {f"trace.{name}": getattr(rf.trace, name) for name in rf.trace.__all__}


def members(kind):
    for name, member in inspect.getmembers_static(kind):
        function = getattr(member, "fget", getattr(member, "__func__", member))
        is_ours = str(getattr(function, "__module__", "")).startswith("ringfence")
        if is_ours and name[0] != "_" and ":meta private:" not in (function.__doc__ or ""):
            yield name, member, function


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_page_and_an_example(name):
    pages = "".join(page.read_text() for page in ROOT.glob("docs/reference/api/*.rst"))
    assert re.search(rf"^\.\. auto\w+:: ringfence\.{name}$", pages, re.MULTILINE)
    assert ">>> " in PUBLIC[name].__doc__


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isclass(PUBLIC[name])])
def test_its_members_are_described(name):
    if not issubclass(PUBLIC[name], Exception):
        for member, value, function in members(PUBLIC[name]):
            assert function.__doc__, member
            assert isinstance(value, property) or ">>> " in function.__doc__, member


def test_the_type_checked_caller_also_runs():
    assert runpy.run_path(str(ROOT / "tests/typing/caller.py"))["hull"].area > 0


@pytest.mark.parametrize("name", PUBLIC)
def test_no_parameter_is_typed_any(name):
    value = PUBLIC[name]
    functions = [value]
    if inspect.isclass(value):
        functions = [value.__init__, *(function for *_, function in members(value))]
    for function in filter(inspect.isfunction, functions):
        for form in typing.get_overloads(function) or [function]:
            parameters = inspect.signature(form).parameters.values()
            assert [each.name for each in parameters if each.annotation is typing.Any] == [], form
