"""What saves time or memory changes no score: kept histories, shared-out jobs, and small batches at a wide site."""

import numpy as np
import pytest
from workspaces import with_model

import dyneff
from dyneff.engine.sharing import Cost, parts_of

MODELS = """

class Restless(Planted):
    \"\"\"It samples, and changes its state in place.\"\"\"

    def step(self, state, action, observation, noise):
        return state.copy_(super().step(state, action, observation, noise) + 1e-3 * torch.randn_like(state))


class Padded(Planted):
    \"\"\"Its site has 100,000 more values, which never change.\"\"\"

    def read(self, state):
        return torch.nn.functional.pad(state, (0, 100_000))

    def write(self, state, vector):
        return vector[:, :12].clone()
"""
SCORES = "SELECT checkpoint, route, rank, beta, unit, M3 FROM scores ORDER BY ALL"


def scores(folder, model, changes, jobs=2):
    space = with_model(folder, MODELS, model, {"claims.holds": None, "splits.confirmation": None} | changes)
    dyneff.pilot(space.file, workspace=folder, compute=dyneff.Compute(jobs))
    return dyneff.query(space.file, SCORES, workspace=folder).rows


def test_controls_that_are_reached_round_by_round_score_as_they_do_at_once(tmp_path):
    scan = {
        "claims.rank.rank": 2,
        "claims.rank.beta": {"best_of": [0.999, 1, 1.001]},
        "claims.rank.controls": [{"route": "random", "must": "pass"}, {"route": "wrong_time", "must": "pass"}],
    }
    in_rounds = scores(tmp_path / "rounds", "Restless", scan)
    assert len({row[3] for row in in_rounds if row[1] == "random"}) == 3
    at_once = scan | {"claims.rank.beside": ["random", "wrong_time"]}
    assert scores(tmp_path / "once", "Restless", at_once, jobs=1) == in_rounds


def test_a_wide_site_that_is_read_in_small_batches_gives_the_same_patches(tmp_path):
    claim = {"claims.rank.rank": 2, "claims.rank.controls": None}
    wide, narrow = (scores(tmp_path / model, model, claim) for model in ("Padded", "Planted"))
    assert [row[:-1] for row in wide] == [row[:-1] for row in narrow]
    np.testing.assert_allclose([row[-1] for row in wide], [row[-1] for row in narrow], atol=1e-5)
    assert max(row[-1] for row in wide if row[1] == "addressable") < 1e-3


@pytest.mark.parametrize(
    ("routes", "workers", "expected"),
    [
        pytest.param([], 2, [], id="nothing-left"),
        pytest.param([18, 18], 2, [1, 1], id="already-even"),
        pytest.param([18, 18, 18], 2, [1, 1, 2], id="the-odd-one"),
        pytest.param([27, 1], 2, [2, 1], id="one-much-larger"),
        pytest.param([18, 18, 18], 6, [2, 2, 2], id="twice-the-workers"),
        pytest.param([2], 8, [2], id="no-empty-part"),
        pytest.param([18], 1, [1], id="one-worker"),
    ],
)
def test_jobs_are_divided_only_where_the_work_then_ends_sooner(routes, workers, expected):
    assert parts_of([Cost(20, 10, count) for count in routes], workers) == expected
