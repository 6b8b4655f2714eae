"""Ordinary files as they arrive, each with the result or the message that it must give."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "data" / "inputs"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(run, monkeypatch, case):
    monkeypatch.chdir(FOLDER / case["name"])
    outcome = run("", *case["args"])
    if "says" in case:
        assert case["says"] in outcome.err
    elif "never_says" in case:
        assert outcome.err and case["never_says"] not in outcome.err
    elif "or_says" not in case:
        assert values(outcome, case) == case["values"]
    elif outcome.status or values(outcome, case) != case["values"]:
        assert case["or_says"] in outcome.err


def values(outcome, case):
    if case["args"][0] == "hull":
        return [str(feature["properties"][case["column"]]) for feature in outcome.features]
    return outcome.column(case["column"])
