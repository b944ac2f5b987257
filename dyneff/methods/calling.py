"""Calling a method, built-in or not, and holding what it gives to the interface."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch

from dyneff.adapters.model import seed_generators
from dyneff.core.errors import InputError
from dyneff.core.method import Examples, Fitted, Method, Request
from dyneff.core.world import Array

Given = TypeVar("Given", Examples, Request)


def _locked(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


def _call(function: Callable[[Given], Any], given: Given, label: str, seed: int) -> Any:
    """Other fits and routes share the arrays, and a result must not depend on the job that ran before."""
    arrays: dict[str, Any] = {name: _locked(each) for name, each in vars(given).items() if isinstance(each, np.ndarray)}
    seed_generators(seed, torch.device("cpu"))
    try:
        return function(replace(given, **arrays))
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        raise InputError(f"{label} changes its inputs in place, and others share them: work on a copy") from None


def _numbers(value: object, label: str) -> Array:
    found = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
    if found.dtype.kind not in "biuf":
        raise InputError(f"{label} is a {type(value).__name__}, which cannot be stored: give an array of numbers")
    return found


def call_fit(method: Method, examples: Examples, carrier: str) -> dict[str, Array]:
    label = f"carriers.{carrier}: `fit`"
    found = _call(method.fit, examples, label, 0)
    if not isinstance(found, Mapping) or not all(isinstance(name, str) for name in found):
        raise InputError(f"{label} gave a {type(found).__name__}: return a dict from names to arrays")
    fitted = {name: _numbers(value, f'{label}: "{name}"') for name, value in found.items()}
    if (basis := fitted.get("basis")) is not None:
        width = examples.hidden.shape[1]
        if basis.ndim != 2 or len(basis) != width:
            raise InputError(f"{label} gave a `basis` of shape {basis.shape}: make it [{width}, rank]")
        if examples.rank and basis.shape[1] > examples.rank:
            raise InputError(
                f"{label} gave a `basis` of {basis.shape[1]} columns at rank {examples.rank}: keep to `examples.rank`, "
                "or give the carrier `ranked: false`"
            )
    elif examples.rank:
        raise InputError(
            f"{label} gave no `basis`, so nothing shows that its patch has rank {examples.rank}: give one, "
            "or give the carrier `ranked: false`"
        )
    return fitted


def call_patch(method: Method, fitted: Fitted, request: Request, carrier: str, seed: int) -> Array:
    return _vectors(method.patch, "patch", fitted, request, carrier, seed)


def call_project(method: Method, fitted: Fitted, request: Request, change: Array, carrier: str, seed: int) -> Array:
    def project(arrays: Fitted, given: Request) -> Array:
        return method.project(arrays, given, _locked(change))

    return _vectors(project, "project", fitted, request, carrier, seed)


def _vectors(
    function: Callable[[Fitted, Request], Array], called: str, fitted: Fitted, request: Request, carrier: str, seed: int
) -> Array:
    label, locked = f"carriers.{carrier}: `{called}`", {name: _locked(each) for name, each in fitted.items()}
    width = request.hidden.shape[1]
    if "basis" in fitted and len(fitted["basis"]) != width:
        raise InputError(
            f"carriers.{carrier} was fitted where the site has {len(fitted['basis'])} values, and here it has {width}: "
            "use a site that does not grow, such as one `token`"
        )
    patch = _numbers(_call(lambda given: function(locked, given), request, label, seed), f"{label}'s result")
    if patch.shape != request.hidden.shape:
        raise InputError(f"{label} gave shape {patch.shape}: make it {request.hidden.shape}, [unit, hidden]")
    return patch.astype(np.float64, copy=False)
