"""What saves time or memory changes no score: kept histories, shared-out jobs, and small batches at a wide site."""

import numpy as np
from workspaces import with_model

import dyneff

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
