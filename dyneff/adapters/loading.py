"""Building a panel's model, and putting a checkpoint's weights in it."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from dyneff.adapters.draws import keep_draws
from dyneff.adapters.model import LoadedModel, bind, seed_generators
from dyneff.adapters.products import speed_up_products
from dyneff.core.errors import InputError
from dyneff.protocol.model import Protocol


def _fix_arithmetic() -> None:
    """Scores differ between one thread and two, and with TF32 or bfloat16. A factory may have asked for any."""
    backends: Any = torch.backends
    torch.set_num_threads(1)
    backends.fp32_precision = backends.mkldnn.conv.fp32_precision = backends.mkldnn.rnn.fp32_precision = "ieee"
    # torch has older switches too, and raises when they disagree with those.
    torch.set_float32_matmul_precision("highest")
    backends.cudnn.allow_tf32 = False


def load_model(
    protocol: Protocol,
    name: str,
    checkpoint: str,
    build: Callable[[], object],
    fill: Callable[[nn.Module], None],
    on: str,
) -> LoadedModel:
    """`build` calls the panel's factory, and `fill` loads the weights."""
    panel, label = protocol.panels[name], f"panels.{name}"
    assert panel.model
    speed_up_products()
    keep_draws()
    # The same whatever ran before, and for a recipe the checkpoint's own seed.
    seed_generators(int(checkpoint) if panel.train else 0, torch.device("cpu"))
    module = build()
    _fix_arithmetic()
    # These checks slow every step, and one unit's NaN would end the run where it should make that unit ineligible.
    torch.distributions.Distribution.set_default_validate_args(False)
    if not isinstance(module, nn.Module):
        raise InputError(f"{label}.model: {panel.model.use} must return a torch.nn.Module")
    for method in ("initial", "step") if panel.probe or panel.latent else ("initial", "step", "decode"):
        if not hasattr(module, method):
            remedy = ", or give the panel a `probe` or `latent`" if method == "decode" else ""
            raise InputError(f"{label}.model: the model has no `{method}`: add it{remedy}")
    if hasattr(module, "read") != hasattr(module, "write") or (panel.site and hasattr(module, "read")):
        raise InputError(f"{label}: give the model both `read` and `write`, or neither and use `site`")
    fill(module)
    try:
        device = torch.empty(0, device=on).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {on}: {str(error).splitlines()[0]}") from None
    if device.type != "cpu":
        # The self-tests allow no difference between two runs. An operation that cannot promise that fails them.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cudnn.benchmark = False
    module.to(device).eval()
    dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    learning = [each for each in module.parameters() if each.requires_grad]
    module.requires_grad_(False)
    return LoadedModel(module, bind(module), learning, panel, protocol.visible, device, dtype)
