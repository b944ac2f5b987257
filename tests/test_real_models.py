"""Models as people have them: with caches, samplers, next-frame heads, masks and no decoder."""

import pytest
from drifting_study import PATCH, TRIAL, drifting, means

import dyneff
from dyneff import InputError

NEXT_FRAME = {
    "panels.p.model": "drifting:NextFrame",
    "panels.p.lead": 1,
    "sites": {"memory": {"module": "memory", "axis": 1, "token": -1, "call": 1}},
    "actions": {"source": "uniform", "low": [-1], "high": [1]},
}
EXACT = pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("carrier", [{}, {"basis": "trained", "refine": {"updates": 3, "learning_rate": 1e-5}}])
def test_a_next_frame_predictor_with_a_growing_cache(tmp_path, carrier):
    beside = ["no_patch", "full_hidden", "oracle", "wrong_time"]
    changes = NEXT_FRAME | {"carriers.svd": {"fit": "fit"} | carrier, "claims.confirm.beside": beside}
    space = drifting(tmp_path, changes).register()
    assert space.verify().exit_code == 0
    assert means(space, "M3")["factual"] < 1e-5
    works = dict.fromkeys(["native", "addressable", "full_hidden", "oracle"], EXACT)
    assert means(space, "recovery") == works | {"factual": None, "no_patch": 0, "wrong_time": 0}


@pytest.mark.parametrize(
    ("site", "message"),
    [
        pytest.param({"module": "memroy"}, 'no submodule "memroy" .did you mean "memory"', id="misspelt"),
        pytest.param({"module": "memory", "axis": 1}, "runs 2 times in a step: say which with `call`", id="twice"),
        pytest.param({"module": "memory", "axis": 1, "call": 2}, "only calls 0 to 1", id="no-such-call"),
        pytest.param({"module": "memory", "call": 1}, "set `axis` of sites.memory", id="units-not-first"),
        pytest.param({"module": "memory", "axis": 1, "call": 1, "token": 9}, "no such `axis` or `token`", id="token"),
        pytest.param({"module": "spare"}, "spare is not called", id="never-called"),
        pytest.param({"leaves": ["tokens"]}, "Name a `module` under `sites`", id="no-leaves"),
    ],
)
def test_a_wrong_site_is_named(tmp_path, site, message):
    with pytest.raises(InputError, match=message):
        drifting(tmp_path, NEXT_FRAME | {"sites": {"memory": site}}).register()


def test_a_site_that_grows_is_named_where_that_matters(tmp_path):
    changes = NEXT_FRAME | {"sites": {"memory": {"module": "memory", "axis": 1, "call": 1}}}
    assert drifting(tmp_path, changes).pilot().outcome == "supported"
    with pytest.raises(InputError, match="has 18 values, and here it has 24: use a site that does not grow"):
        drifting(tmp_path, changes | {"splits.confirmation.anchors": [3]}).register()


def test_check_says_when_an_adapter_does_badly_by_itself(tmp_path):
    def checked(code):
        return dyneff.check(drifting(tmp_path, {"thresholds.all.M3": 0.05}, code).file, workspace=tmp_path)

    sound, shifted = checked(""), checked("Layers.decode = lambda self, state: state['shown'] @ self.code + 1")
    assert (sound.models[0].factual_passes, sound.models[0].native_recovery, sound.warnings) == (1, EXACT, ())
    assert shifted.models[0].factual_passes < 0.2
    assert "Check the adapter's inputs, offsets and units" in str(shifted)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        pytest.param(NEXT_FRAME | {"panels.p.lead": 0, "actions.low": [0.9]}, ["`lead: 1`."], id="left-out"),
        pytest.param({"panels.p.lead": 1}, ["`lead: 0`."], id="not-needed"),
        pytest.param(NEXT_FRAME, [], id="right"),
    ],
)
def test_check_names_a_wrong_lead(tmp_path, changes, advice):
    checked = dyneff.check(drifting(tmp_path, changes).file, workspace=tmp_path)
    assert [each.rpartition("needs ")[2] for each in checked.warnings] == advice


def test_all_routes_share_what_a_model_draws_from_the_global_generators(tmp_path):
    changes = {"panels.p.model": {"use": "drifting:Sampling", "spread": 1.0}, "batch": 12}
    space = drifting(tmp_path, changes).register()
    other = space.copy(tmp_path.parent / f"{tmp_path.name}-copy")
    assert space.verify(compute=dyneff.Compute(jobs=1)).exit_code == 0
    assert space.query("SELECT min(recovery) FROM scores WHERE route = 'addressable'") == [(EXACT,)]
    assert means(space, "M3")["factual"] > 0.5
    other.verify()
    assert space.events("ended")[0]["rows"] == other.events("ended")[0]["rows"]
    # The picture of a unit shows the very rollout that was scored.
    drawn = """
        SELECT sqrt(avg(power((p.value - t.value) / s.scale, 2))) FROM trajectories p
        JOIN trajectories t USING (claim, label, step, field)
        JOIN (SELECT unnest(['x', 'v']) AS field, unnest([value::JSON ->> 'x', value::JSON ->> 'v'])::DOUBLE AS scale
              FROM facts WHERE name = 'scales') s USING (field)
        WHERE claim = 'confirm' AND label = 'median' AND step > 0 AND p.branch = 'patched' AND t.branch = 'edited'"""
    scored = """
        SELECT M3 FROM scores WHERE split = 'confirmation' AND route = 'addressable'
        AND unit IN (SELECT unit FROM trajectories WHERE claim = 'confirm' AND label = 'median')"""
    assert space.query(drawn)[0] == pytest.approx(space.query(scored)[0])


def test_the_mean_of_samples_has_less_noise(tmp_path):
    def error(samples):
        space = drifting(tmp_path / str(samples), {"panels.p.model": "drifting:Sampling", "panels.p.samples": samples})
        space.pilot()
        return means(space, "M3")["addressable"]

    assert error(1) / error(16) == pytest.approx(4, rel=0.25)


def test_decode_gets_one_frame_at_a_time(tmp_path):
    code = """
    class Counting(Layers):
        def step(self, state, action, observation, noise):
            time = state.get("time", torch.zeros(len(state["memory"]), 1)) + 1
            state = super().step(state, action, observation, noise)
            return state | {"shown": state["shown"] * time, "time": time}

        def decode(self, state):
            return super().decode(state) / state["time"][0]
    """
    assert drifting(tmp_path, {"panels.p.model": "drifting:Counting"}, code).register().verify().exit_code == 0


@pytest.mark.parametrize(("dtype", "value"), [("float32", "-1e9"), ("float16", "-60000"), ("float32", "-torch.inf")])
def test_an_unused_mask_in_the_state_breaks_no_unit(tmp_path, dtype, value):
    code = f"""
    class Masked(Layers):
        def step(self, state, action, observation, noise):
            state = super().step(state, action, observation, noise)
            return state | {{"mask": torch.full((len(state["memory"]), 3), {value}, dtype=torch.{dtype})}}
    """
    claim = {key: item for key, item in PATCH.items() if key != "site"} | {"split": "confirmation"}
    claim["controls"] = [{"route": "random", "must": "fail"}]
    space = drifting(tmp_path, {"panels.p.model": "drifting:Masked", "claims": {"confirm": claim}}, code).register()
    assert space.verify().exit_code == 0
    assert space.query("SELECT DISTINCT eligible FROM scores") == [(True,)]


def test_a_factory_may_load_its_own_folder(tmp_path):
    code = """
    def load(checkpoint):
        from pathlib import Path
        from safetensors.torch import load_file
        model = Layers()
        model.load_state_dict(load_file(Path(checkpoint) / "w.bin"))
        return model
    """
    panel = {"model": "drifting:load", "load": "factory", "checkpoints": {"a": "run"}, "require": 1}
    space = drifting(tmp_path, {"panels.p": panel}, code)
    (tmp_path / "run").mkdir()
    (tmp_path / "a.safetensors").rename(tmp_path / "run/w.bin")
    assert space.register().verify().exit_code == 0
    (tmp_path / "b.safetensors").replace(tmp_path / "run/w.bin")
    with pytest.raises(dyneff.RefusedError, match="run"):
        space.verify()


HELD = [{"route": "held", "must": "fail"}]
LATENT = {"panels.p.latent": ["memory"], "claims.confirm.controls": HELD}


def test_a_model_with_no_decoder_is_judged_in_latent_space(tmp_path):
    space = drifting(tmp_path, LATENT, "del Layers.decode").register()
    verdict = space.verify()
    assert (verdict.exit_code, verdict.claims["confirm"].recovery.median) == (0, EXACT)
    assert means(space, "gain")["held"] == pytest.approx(4 / 11.5, abs=1e-3)


def test_a_latent_state_that_never_moves_is_not_registered(tmp_path):
    """It sees only the velocity, so holding its effect is as good as any rollout."""
    code = """
    class Still(Layers):
        def step(self, state, action, observation, noise):
            seen = None if observation is None else (observation * torch.tensor([0, 1])) @ self.code.T
            return {"memory": self.memory(state["memory"] if seen is None else seen)}
    """
    space = drifting(tmp_path, LATENT | {"panels.p.model": "drifting:Still", "claims.trial.controls": HELD}, code)
    claim = space.pilot().claims["trial"]
    assert (claim.recovery.median, claim.outcome) == (EXACT, "not_supported")
    with pytest.raises(InputError, match="the control held should fail"):
        space.register()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        pytest.param({"claims.confirm.controls": []}, "add the control {route: held", id="no-held"),
        pytest.param({"thresholds.all.M1": 1}, "judges M1, which needs the world's fields", id="M1"),
        pytest.param({"panels.p.model": "drifting:Sampling", "panels.p.latent": ["shown"]}, "is a sample", id="sample"),
    ],
)
def test_latent_space_has_its_conditions(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        drifting(tmp_path, LATENT | changes).register()


def test_a_trained_basis_behind_an_argmax_is_refused_before_freezing(tmp_path):
    code = """
    class Discrete(Layers):
        def decode(self, state):
            grid = torch.linspace(-9, 9, 1801)
            return grid[(super().decode(state)[..., None] - grid).abs().argmin(-1)]
    """
    changes = {"panels.p.model": "drifting:Discrete", "carriers.svd.basis": "trained"}
    with pytest.raises(InputError, match="cuts it with an argmax"):
        drifting(tmp_path, changes, code).register()


def test_panels_of_different_widths_share_a_carrier(tmp_path):
    code = """
    class Doubled(Layers):
        def step(self, state, action, observation, noise):
            state = {"memory": state["memory"][:, :6]}
            return {name: each.repeat(1, 2) for name, each in super().step(state, action, observation, noise).items()}

        def decode(self, state):
            return state["shown"][:, :6] @ self.code
    """
    wide = {"model": "drifting:Doubled", "checkpoints": {"b": "b.safetensors"}, "require": 1}
    changes = {
        "panels.q": wide,
        "sites": {"memory": {"leaves": ["memory"]}},
        "claims.trial": TRIAL | {"panel": "q", "rank": 10},
    }
    claims = drifting(tmp_path, changes, code).register().verify().claims
    assert [(claim.outcome, claim.selected) for claim in claims.values()] == [("supported", 10), ("supported", 1)]


@pytest.mark.parametrize("trace", [0, 1e-4, 0.3])
def test_a_latent_model_with_no_dynamics_does_not_beat_held(tmp_path, trace):
    """Its output shows the memory a step late, apart from a trace."""
    code = f"""
    class Frozen(Layers):
        def step(self, state, action, seen, noise):
            memory = self.memory(state["memory"] if seen is None else (seen * torch.tensor([0.05, 1])) @ self.code.T)
            return {{"memory": memory, "late": state["memory"] + {trace} * memory}}
    """
    changes = {"panels.p.model": "drifting:Frozen", "panels.p.latent": ["late"]}
    changes |= {
        "sites": {"memory": {"module": "memory"}},
        "claims.confirm.controls": [{"route": "held", "must": "fail"}],
    }
    with pytest.raises(InputError, match="the control held should fail, and does too well"):
        drifting(tmp_path, changes, code).register()


def test_a_unit_that_gives_a_distribution_nan_is_ineligible_and_the_run_goes_on(tmp_path):
    code = """
    class Fragile(Layers):
        def decode(self, state):
            mean = super().decode(state)
            return torch.distributions.Normal(mean.where(mean[:, :1] < 1.5, torch.nan), 1e-6).rsample()
    """
    space = drifting(tmp_path, {"panels.p.model": "drifting:Fragile"}, code)
    space.pilot()
    assert 0 < means(space, "eligible::int")["addressable"] < 1
