"""Reading the manual's code blocks, and comparing what it shows with what was printed."""

import re

import pytest
from workspaces import ROOT

DECIMAL = re.compile(r"-?\d+\.\d+")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def agrees(shown, printed):
    """Weights that are trained on another processor give slightly other figures."""
    if DECIMAL.sub("#", shown).split() != DECIMAL.sub("#", printed).split():
        return False
    ours, theirs = ([float(each) for each in DECIMAL.findall(line)] for line in (shown, printed))
    return ours == pytest.approx(theirs, abs=0.03)


def never_printed(shown, printed):
    return [line for line in shown if not any(agrees(line, other) for other in printed)]
