"""dyneff's scan of a transformer, against a plain script that shares none of its code."""

import runpy
import shutil

import numpy as np
import pytest
import torch
from synthetic import ROOT

import dyneff

SCRIPT = ROOT.parent / "shared" / "scan_yardstick.py"
STUDY = ROOT / "benchmarks" / "scan"
UNITS = 32

pytestmark = pytest.mark.skipif(not SCRIPT.is_file(), reason="scan_yardstick.py is not in ../shared")


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """The script's and dyneff's, on one checkpoint and fewer units. The fit is large enough for oneDNN's products."""
    folder = shutil.copytree(STUDY, tmp_path_factory.mktemp("scan") / "study")
    script = runpy.run_path(str(SCRIPT))["scan"].__wrapped__.__globals__
    script |= {"SEEDS": (0,), "FIT_UNITS": 256, "UNITS": UNITS}
    runpy.run_path(str(STUDY / "export.py"))["export"](script, folder)
    text = (folder / "scan.yaml").read_text()
    for old, new in {
        "units_per_stratum: 256": f"units_per_stratum: {UNITS}",
        "units_per_stratum: 512": "units_per_stratum: 256",
        ', "1": weights/1.pt, "2": weights/2.pt': "",
        "require: 2": "require: 1",
        "    controls:": "    beside: [wrong_sign]\n    controls:",
    }.items():
        text = text.replace(old, new)
    (folder / "scan.yaml").write_text(text)
    dyneff.pilot("scan.yaml", workspace=folder)
    sql = """SELECT site, rank, route, list(error ORDER BY pair)
        FROM scores JOIN units USING (split, unit) GROUP BY ALL"""
    ours = {tuple(row[:3]): row[3] for row in dyneff.query("scan.yaml", sql, workspace=folder).rows}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more would fight the other tests for the cores
    theirs = script["scan"]()
    torch.set_num_threads(threads)
    return theirs, ours


@pytest.mark.parametrize("route", ["addressable", "wrong_sign"])
@pytest.mark.parametrize("rank", [1, 2, 4, 8])
@pytest.mark.parametrize("layer", [0, 1, 2, 3])
def test_each_unit_has_the_scripts_error(errors, layer, rank, route):
    theirs, ours = errors
    wanted = theirs[f"0/{layer}/{rank}/{route}"].numpy()
    np.testing.assert_allclose(ours[f"L{layer}", rank, route], wanted, rtol=0, atol=1e-4)
    # Or a patch that did nothing would pass too.
    assert np.abs(wanted - theirs["0/no_patch"].numpy()).max() > 1e-3
