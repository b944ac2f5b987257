"""Methods and selection, on a model whose answers are planted."""

import numpy as np
import pytest
from drifting_study import PATCH, TRIAL, code_of, drifting, means

import dyneff
from dyneff import InputError

CARRIERS = {
    "svd": {"fit": "fit"},
    "trained": {"fit": "fit", "basis": "trained", "refine": {"updates": 5, "learning_rate": 1e-5}},
    "means": {"fit": "fit", "basis": "mean_difference"},
    "probe": {"fit": "fit", "basis": "probe"},
    "mapped": {"fit": "fit", "basis": {"file": "v-{checkpoint}.npy"}},
    "added": {"fit": "fit", "basis": {"file": "v-{checkpoint}.npy"}, "map": "none"},
    "mine": {"fit": "fit", "method": "drifting:Slopes", "ranked": False},
}
RANKED = ("svd", "trained", "mapped")
FREE = {key: value for key, value in TRIAL.items() if key != "rank"}


def with_directions(space):
    np.save(space.folder / "v-a.npy", code_of("a")[:, 1:].T)
    return space


def own_method(folder, body, **carrier):
    changes = {"carriers.svd": {"fit": "fit", "method": "drifting:Mine", **carrier}}
    if "basis" not in body:
        changes |= {"claims.trial.rank": None, "claims.confirm.rank": None}
    return drifting(folder, changes, "class Mine(Slopes):\n" + "\n".join(f"    {line}" for line in body.split("\n")))


def test_each_method_finds_the_planted_direction(tmp_path):
    claims = {name: (TRIAL if name in RANKED else FREE) | {"carrier": name, "beside": ["random"]} for name in CARRIERS}
    space = with_directions(drifting(tmp_path, {"carriers": CARRIERS, "claims": claims}))
    verdict = space.pilot()
    assert {name: claim.selected for name, claim in verdict.claims.items()} == {
        name: 1 if name in RANKED else None for name in CARRIERS
    }
    for column in ("recovery", "gain", "patch_length"):
        found = means(space, column, "carrier", "route = 'addressable'")
        assert found == pytest.approx(dict.fromkeys(CARRIERS, 1), abs=2e-3), column
    # With a basis, `random` keeps out of the velocity's direction, and can only move x. Without one it goes anywhere.
    best = dict(space.query("SELECT carrier, max(recovery) FROM scores WHERE route = 'random' GROUP BY 1"))
    assert best.pop("mine") > 0.5 > max(best.values())
    (digest,) = space.query("SELECT digest FROM fits WHERE carrier = 'means'")[0]
    with np.load((tmp_path / verdict.database).with_name("fitted.npz")) as stored:
        np.testing.assert_allclose(stored[f"{digest[7:]}/directions"][0], code_of("a")[:, 1], atol=1e-6)


def test_a_probe_reads_what_the_model_need_not_use(tmp_path):
    """The memory is offset by what the site does not show, so the probe reads a clean copy that has no effect."""
    code = """
    class Loud(Layers):
        def step(self, state, action, observation, noise):
            offset = state["offset"] if "offset" in state else (99 * observation[:, :1]).sin() * self.code[:, 1]
            clean = super().step({"memory": state["memory"] - offset}, action, observation, noise)["memory"]
            return {"memory": clean + offset, "offset": offset, "copy": (clean @ self.code)[:, 1:]}

        def decode(self, state):
            return (state["memory"] - state["offset"]) @ self.code
    """
    versus = {"route": "addressable", "carrier": "probe", "must": "be_worse", "metrics": ["recovery"], "fraction": 0.5}
    changes = {"panels.p.model": "drifting:Loud", "sites": {"memory": {"leaves": ["memory", "copy"]}}}
    changes |= {"carriers.probe": CARRIERS["probe"], "claims.confirm.controls": [versus]}
    space = drifting(tmp_path, changes, code).register()
    assert space.verify().exit_code == 0
    assert means(space, "gain", "carrier", "route = 'addressable'") == pytest.approx({"svd": 1, "probe": 0}, abs=0.01)
    swapped = changes | {
        "claims.confirm": FREE | {"carrier": "probe", "controls": [versus | {"carrier": "svd", "rank": 1}]}
    }
    loose = {"thresholds.all.recovery.min": -0.5}
    claim = drifting(tmp_path / "swapped", swapped | loose, code).pilot().claims["confirm"]
    assert claim.outcome == "not_supported"
    assert "addressable (carrier svd, rank 1) is not worse" in claim.reason


def scan(**more):
    controls = [{"route": "random", "must": "fail"}]
    sites = {"best_of": ["spare", "display", "memory"]}
    chosen = {key: {"from": "scan"} for key in ("site", "carrier", "beta", "rank")}
    return {
        "scan": TRIAL | {"site": sites, "rank": {"smallest_of": [1, 2]}, "controls": controls} | more,
        "confirm": PATCH | chosen | {"split": "confirmation", "controls": controls},
    }


def test_a_scan_selects_the_causal_site_and_runs_only_its_controls(tmp_path):
    space = drifting(tmp_path, {"claims": scan()}).register()
    verdict = space.verify()
    assert verdict.exit_code == 0
    for claim in verdict.plain()["claims"].values():
        assert (claim["chosen"], claim["selected"]) == ({"site": "memory", "carrier": "svd", "beta": 1}, 1)
    development = "split = 'development' AND route = 'addressable'"
    assert means(space, "recovery", "site", development) == pytest.approx(
        {"spare": 0, "display": 0, "memory": 1}, abs=1e-3
    )
    # The site that feeds only the decoder is right at the anchor, and does nothing after it.
    assert means(space, "M1", "site", development)["display"] == pytest.approx(0, abs=1e-3)
    assert space.query("SELECT DISTINCT site, rank FROM scores WHERE route = 'random'") == [("memory", 1)]
    assert dyneff.audit("ball", workspace=tmp_path).outcome == "supported"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        pytest.param({"carrier": {"best_of": ["svd", "means"]}}, ("means", 1, None), id="no-rank-comes-first"),
        pytest.param({"carrier": {"best_of": ["trained", "svd"]}}, ("trained", 1, 1), id="a-tie-goes-as-written"),
        pytest.param({"carrier": "weak", "beta": {"best_of": [1, 4, 40]}}, ("weak", 4, None), id="best-coverage"),
        pytest.param(
            {
                "carrier": {"best_of": ["svd", "trained"]},
                "beta": {"best_of": [0.6, 1]},
                "controls": [
                    {"route": "addressable", "beta": 0.8, "must": "be_worse", "metrics": ["M3"], "fraction": 1}
                ],
            },
            ("svd", 1, 1),
            id="the-first-fails-its-control",
        ),
    ],
)
def test_the_order_of_candidates(tmp_path, more, expected):
    carriers = {name: CARRIERS[name] for name in ("svd", "means", "trained")}
    carriers["weak"] = {"fit": "fit", "method": {"use": "drifting:Slopes", "size": 0.25}, "ranked": False}
    claims = {"scan": scan(site="memory", **more)["scan"]}
    if more["carrier"] == "weak":
        del claims["scan"]["rank"]
    claim = drifting(tmp_path, {"carriers": carriers, "claims": claims}).pilot().claims["scan"]
    assert (claim.outcome, claim.chosen.carrier, claim.chosen.beta, claim.selected) == ("supported", *expected)


def test_a_scan_that_finds_nothing_spends_no_confirmation_unit(tmp_path):
    space = drifting(tmp_path, {"claims": scan(site={"best_of": ["spare", "display"]})}).register()
    claims = space.verify().claims
    assert (claims["scan"].outcome, claims["scan"].chosen, claims["confirm"].outcome) == (
        "not_supported",
        None,
        "inconclusive",
    )
    assert space.events("exposed") == []


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        pytest.param({"site": {"best_of": ["memory"]}}, "a confirmatory claim may not select a site", id="selects"),
        pytest.param({"site": {"from": "trial"}}, '"trial" selects no site', id="from-no-selection"),
        pytest.param({"site": "memroy"}, 'did you mean "memory"', id="unknown-site"),
        pytest.param({"beta": 0}, "use the route `no_patch`", id="beta-0"),
        pytest.param({"carrier": "means"}, "rank: is used by none", id="a-rank-for-no-use"),
        pytest.param({"controls": [{"route": "native", "must": "pass", "rank": 2}]}, "no use for a rank", id="control"),
    ],
)
def test_bad_selection_is_named(tmp_path, claim, message):
    changes = {"carriers.means": CARRIERS["means"], "claims.confirm": PATCH | {"split": "confirmation"} | claim}
    with pytest.raises(InputError, match=message):
        drifting(tmp_path, changes).register()


@pytest.mark.parametrize("changed", ["v-a.npy", "drifting.py"])
def test_a_changed_file_or_method_is_refused(tmp_path, capsys, changed):
    changes = {"carriers.svd": CARRIERS["mapped"], "carriers.mine": CARRIERS["mine"]}
    space = with_directions(drifting(tmp_path, changes | {"claims.trial": FREE | {"carrier": "mine"}})).register()
    if changed.endswith(".npy"):
        np.save(tmp_path / changed, code_of("b")[:, 1:].T)
    else:
        (tmp_path / changed).write_text((tmp_path / changed).read_text().replace("size=1.0", "size=2.0"))
    code, error = space.cli(capsys, "verify", "ball")
    assert code == 3
    assert changed in " ".join(error["problems"])


PATCHING, FITTING = "def patch(self, fitted, request):\n    ", "def fit(self, examples):\n    "
UNSEEDED = "np.random.default_rng().normal"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        pytest.param(PATCHING + "return request.edit", r"`patch` gave shape \(4, 1\): make it \(4, 6\)", id="shape"),
        pytest.param(PATCHING + "return request.hidden * np.nan", "`patch` gave values that are not finite", id="nan"),
        pytest.param(PATCHING + f"return {UNSEEDED}(request.hidden)", "another result the second time", id="random"),
        pytest.param(PATCHING + "return request.hidden * np.random.choice(2)", "one random draw for a", id="one-coin"),
        pytest.param(FITTING + "return {'no basis': examples.edit}", "nothing shows that its patch has", id="no-rank"),
        pytest.param(PATCHING + "request.hidden[:] = 0", "`patch` changes its inputs in place", id="request-changed"),
        pytest.param(PATCHING + "return request.difference", "no attribute 'difference'", id="no-edited-branch"),
        pytest.param(FITTING + "examples.hidden[:] = 0", "`fit` changes its inputs in place", id="examples-changed"),
        pytest.param(FITTING + "return examples.edit", "return a dict", id="no-dict"),
        pytest.param(FITTING + "return {'probe': object()}", "cannot be stored", id="no-array"),
        pytest.param(FITTING + "return {'slopes': np.full((1, 6), np.inf)}", "not finite in slopes", id="fit-nan"),
        pytest.param(FITTING + f"return {{'slopes': {UNSEEDED}(size=(1, 6))}}", "other arrays the second", id="refit"),
        pytest.param(FITTING + "return {'basis': np.eye(6, 2)}", "2 columns at rank 1", id="more-than-its-rank"),
        pytest.param(
            FITTING + "self.kept = 1\n    return {}\n" + PATCHING + "return request.hidden * self.kept",
            "no attribute 'kept'",
            id="keeps-its-fit-on-itself",
        ),
    ],
)
def test_check_names_a_methods_fault(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        dyneff.check(own_method(tmp_path, body).file, workspace=tmp_path)


def test_a_method_may_act_again_and_its_claim_is_then_held(tmp_path):
    """It takes the whole effect back at step 2, and checks what it is told against what the anchor's patch led to."""
    body = """def patch(self, fitted, request):
    first = super().patch(fitted, request)
    patched = request.hidden + (0 if request.step else first)
    assert np.allclose(request.follow(first)[:, request.step], patched, atol=1e-6)
    return request.factual - request.hidden if request.step else first"""
    space = own_method(tmp_path, body, at=[0, 2])
    claim = space.pilot().claims["trial"]
    assert (claim.held, claim.outcome) == (True, "not_supported")
    assert "held" in claim.effect
    sql = """SELECT step, sum(effect) / sum(true_effect) FROM effects
        WHERE route = 'addressable' AND edited GROUP BY 1 ORDER BY 1"""
    assert [share for _, share in space.query(sql)] == pytest.approx([1, 1, 0, 0, 0], abs=1e-5)


def test_a_patch_off_the_models_own_states_shows_in_its_figures_and_still_passes(tmp_path):
    body = PATCHING + "off = np.linalg.svd(request.hidden)[2][-1]\n    return super().patch(fitted, request) + 20 * off"
    space = own_method(tmp_path, body)
    assert space.pilot().outcome == "supported"
    ((length, distance, natural),) = space.query(
        "SELECT min(patch_length), min(patch_distance), max(native_distance) FROM scores WHERE route = 'addressable'"
    )
    assert (length, distance) == pytest.approx((20, 20), abs=0.1)
    assert natural < 1.5


def test_a_site_wider_than_its_units_is_fitted_by_every_method_and_probe(tmp_path):
    code = """
    class Wide(Layers):
        def step(self, state, action, observation, noise):
            state = {"memory": state["wide"].view(-1, 2048, 6).mean(1)} if "wide" in state else state
            return {"wide": super().step(state, action, observation, noise)["memory"].repeat(1, 2048)}
    """
    carriers = {name: CARRIERS[name] for name in ("svd", "means", "probe")}
    claims = {name: (TRIAL if name in RANKED else FREE) | {"carrier": name} for name in carriers}
    changes = {"carriers": carriers, "claims": claims, "sites": {"memory": {"leaves": ["wide"]}}}
    space = drifting(tmp_path, changes | {"panels.p.model": "drifting:Wide", "panels.p.probe": {"fit": "fit"}}, code)
    space.pilot()
    found = means(space, "recovery", "carrier", "route = 'addressable'")
    assert found == pytest.approx(dict.fromkeys(carriers, 1), abs=2e-3)


def test_a_method_may_draw_for_each_unit(tmp_path):
    body = PATCHING + "return super().patch(fitted, request) * np.random.uniform(0.9, 1, (len(request.edit), 1))"
    assert own_method(tmp_path, body).register().verify().exit_code == 0


def test_what_a_method_keeps_on_itself_reaches_no_other_checkpoint(tmp_path):
    body = """def __init__(self):
    self.size, self.memo = 1, {}
def fit(self, examples):
    return self.memo.setdefault("fit", super().fit(examples))"""
    space = own_method(tmp_path, body).change({"panels.p.checkpoints.b": "b.safetensors", "panels.p.require": 2})
    assert space.register().verify(compute=dyneff.Compute(jobs=1)).claims["confirm"].passing == 2


def test_a_trained_basis_at_a_dead_site_of_a_scan_just_loses(tmp_path):
    claims = {"scan": scan(site={"best_of": ["spare", "memory"]})["scan"]}
    space = drifting(tmp_path, {"carriers.svd": CARRIERS["trained"], "claims": claims})
    assert space.pilot().claims["scan"].chosen.site == "memory"


def test_a_route_may_be_compared_with_no_patch_beside_a_scan(tmp_path):
    same = {"route": "sham", "must": "equal", "to": "no_patch", "tolerance": 1e-6}
    seen = {"role": "exploratory", "panel": "p", "split": "development", "route": "native", "controls": [same]}
    assert drifting(tmp_path, {"claims": scan() | {"seen": seen}}).pilot().claims["seen"].outcome == "supported"


def test_controls_are_rehearsed_for_every_site_with_every_carrier(tmp_path):
    code = """
    class Narrow(Layers):
        def __init__(self):
            super().__init__()
            self.speed = nn.Identity()
        def step(self, state, action, observation, noise):
            seen = None if observation is None else torch.cat([observation[:, :1], self.speed(observation[:, 1:])], 1)
            return super().step(state, action, seen, noise)
    """
    options = {"site": {"best_of": ["spare", "speed"]}, "carrier": {"best_of": ["mine", "means"]}}
    changes = {"panels.p.model": "drifting:Narrow", "sites.speed": {"module": "speed"}}
    changes |= {f"carriers.{name}": CARRIERS[name] for name in ("mine", "means")}
    changes["claims.trial"] = FREE | options | {"controls": [{"route": "random", "must": "fail"}]}
    with pytest.raises(InputError, match=r"carriers\.means spans the whole site"):
        drifting(tmp_path, changes, code).register()


def test_a_controls_rank_above_the_width_is_located(tmp_path):
    wider = {"route": "addressable", "rank": 7, "must": "pass"}
    with pytest.raises(InputError, match=r"claims\.trial\.controls: reaches 7, but the hidden width at memory is 6"):
        drifting(tmp_path, {"claims.trial.controls": [wider]}).register()
