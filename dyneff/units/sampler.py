"""Drawing one stratum's units from a simulator, by rejection, a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.series import describe
from dyneff.core.world import Array, Branches, Scenes, World, outputs_of, simulate
from dyneff.protocol.model import Protocol
from dyneff.units.edits import columns, requests
from dyneff.units.features import features, has_effect, size, true_effect
from dyneff.units.source import MAY_REPEAT
from dyneff.units.units import branch, fingerprints, matches

Editor: TypeAlias = Callable[[Array, Generator], Array]
PAGE = 128
ROUNDS = 40


@dataclass(frozen=True)
class Sampler:
    world: World
    protocol: Protocol
    split: str
    stratum: str
    condition: dict[str, float]
    editor: Editor | None
    taken: set[str]
    """The histories to skip. Those that are drawn here are added."""

    def page(self, start: int, count: int, rng: Generator) -> table.Table:
        """Features, and arrays under names that start with ~. A whole page is drawn, so `count` changes no unit."""
        edit = self.protocol.edit_of(self.split)
        wanted = (
            np.zeros((PAGE, len(self.world.fields))) if self.editor else requests(edit, self.world.fields, start, PAGE)
        )
        pending, kept = np.arange(PAGE), []
        for attempt in range(ROUNDS):
            slots = np.resize(pending, min(PAGE * 16, max(PAGE, len(pending) * 2**attempt)))
            found = self.candidates(wanted[slots], rng)
            fits, effective = np.ones(len(slots), dtype=bool), found.pop("~effective")
            for where in (self.protocol.strata[self.stratum].where, edit.where, self.condition):
                fits &= matches(found, where, len(slots))
            chosen = self._choose(slots, np.flatnonzero(fits & effective), found["fingerprint"], count)
            kept.append(
                table.take(found, np.array([*chosen.values()], dtype=int)) | {"~slot": np.array([*chosen], dtype=int)}
            )
            pending = np.setdiff1d(pending, list(chosen))
            if not (pending < count).any():
                page = table.stack(kept)
                return table.take(page, np.argsort(page.pop("~slot"))[:count])
        needed = slots < count
        cause = "no scene was found that meets `where`: loosen it, or use other scenes"
        if (fits & effective & needed).any():
            cause = "the world has run out of histories that no other unit has: ask for fewer units, or vary its scenes"
        elif (fits & needed).any():
            cause = "the edit has no true effect on the steps and outputs that recovery or gain is taken over"
        raise InputError(
            f"splits.{self.split}: {int((pending < count).sum())} of {count} units of the stratum {self.stratum} "
            f"({describe(self.condition)}) could not be drawn, as {cause}"
        )

    def _choose(self, slots: Array, rows: Array, prints: Array, count: int) -> dict[int, int]:
        """For each slot, the first of these rows whose history is free. Slots past `count` take up none."""
        chosen: dict[int, int] = {}
        for row, slot in zip(rows.tolist(), slots[rows].tolist(), strict=True):
            if slot not in chosen and (slot >= count or prints[row] not in self.taken):
                chosen[slot] = row
                if slot < count and self.protocol.splits[self.split].role not in MAY_REPEAT:
                    self.taken.add(prints[row])
        return chosen

    def candidates(self, request: Array, rng: Generator) -> table.Table:
        world, protocol, anchor = self.world, self.protocol, int(self.condition["anchor"])
        frame, horizon = anchor - protocol.edit_of(self.split).reveal, protocol.horizon_of(self.split)
        factual, actions = self._factual(len(request), frame, anchor + horizon + protocol.lead, rng)
        if self.editor:
            request = self._edit(self.editor, factual[:, frame], rng)
        edited = branch(world, factual, request, actions, frame)
        if not (np.isfinite(factual).all() and np.isfinite(edited).all()):
            raise InputError(f"splits.{self.split}: the world gave a state that is not finite: fix its `step`")
        effect = true_effect(world, factual[:, anchor:], edited[:, anchor:])
        own = world.features(Branches(factual.copy(), edited.copy(), anchor))
        found = features(own, anchor, request, world.fields, size(effect[:, 1 : horizon + 1]))
        found["fingerprint"] = fingerprints(factual[:, : frame + 1])
        found["~effective"] = request.any(axis=1) & has_effect(protocol, self.split, effect, outputs_of(world))
        found |= {"~request": request, "~factual": factual, "~edited": edited}
        return found if actions is None else found | {"~actions": actions}

    def _edit(self, editor: Editor, state: Array, rng: Generator) -> Array:
        edit, name = self.protocol.edit_of(self.split), self.protocol.splits[self.split].edits
        edited = np.asarray(editor(state.copy(), rng), dtype=np.float64)
        if edited.shape != state.shape:
            raise InputError(f"edits.{name}.use gave shape {edited.shape}: return the edited states, {state.shape}")
        request: Array = edited - state
        others = np.flatnonzero(request.any(axis=0)).tolist()
        if surplus := [self.world.fields[k] for k in others if k not in columns(self.world.fields, edit.fields)]:
            raise InputError(f"edits.{name}.use changes {', '.join(surplus)}, which its `fields` leave out: add them")
        return request

    def _factual(self, count: int, frame: int, steps: int, rng: Generator) -> tuple[Array, Array | None]:
        """States [unit, steps + 1, field], and the actions between them. `frame` is the one that is edited."""
        world, source = self.world, self.protocol.actions
        name, policy = self.protocol.strata[self.stratum].scenes, source is not None and source.source == "policy"
        actions = None if policy else self._actions(count, steps, rng)
        past = None if actions is None else actions[:, :frame].copy()
        scenes = Scenes(name, count, 1 if policy else frame + 1, past, dict(self.condition))
        history = np.asarray(world.sample(scenes, rng), dtype=np.float64)
        if history.shape != (shape := (count, scenes.frames, len(world.fields))):
            raise InputError(f"the world's histories have shape {history.shape}: make them {shape}")
        if policy:
            return self._act(history[:, 0], steps, rng)
        future = simulate(world, history[:, -1], steps - frame, None if actions is None else actions[:, frame:])
        return np.concatenate([history[:, :-1], future], axis=1), actions

    def _act(self, start: Array, steps: int, rng: Generator) -> tuple[Array, Array]:
        states, actions = [start], []
        for _ in range(steps):
            actions.append(np.array(self.world.act(states[-1].copy(), rng)))
            if actions[-1].shape[:1] != (len(start),):
                raise InputError(f"the world's `act` gave shape {actions[-1].shape}: put the {len(start)} units first")
            states.append(simulate(self.world, states[-1], 1, actions[-1][:, None])[:, 1])
        return np.stack(states, axis=1), np.stack(actions, axis=1)

    def _actions(self, count: int, steps: int, rng: Generator) -> Array | None:
        if (source := self.protocol.actions) is None:
            return None
        if source.source == "uniform":
            return rng.uniform(source.low, source.high, (count, steps, len(source.low)))
        actions = np.asarray(self.world.actions(count, steps, rng))
        if actions.shape[:2] != (count, steps):
            raise InputError(f"the world's actions have shape {actions.shape}: make them ({count}, {steps}, ...)")
        return actions
