"""Keeping random draws changes no bit of what a model samples, then or afterwards."""

import subprocess
import sys

SAMPLES = """
import torch
from dyneff.adapters import draws

def samples():
    found = []
    for seed in (0, 1, 0, 0):
        torch.manual_seed(seed)
        logits = torch.linspace(-1, 1, 64 * 32).reshape(64, 32).requires_grad_()
        found += [torch.distributions.Categorical(logits=logits).sample() for _ in range(2)]
        found += torch.autograd.grad(torch.nn.functional.gumbel_softmax(logits).square().sum(), logits)
        found.append(torch.rand(3))
        # From one state, and each unlike the first in one way.
        for values, rate in [(torch.empty(64, 64), 1), (torch.empty(64, 64), 2), (torch.empty(64, 64).mT, 1),
                             (torch.empty(64, 64).double(), 1), (torch.empty(32, 64), 1), (torch.empty(3), 1)]:
            torch.manual_seed(seed)
            found += [values.exponential_(rate).clone(), torch.rand(1)]
            values.zero_()
        torch.manual_seed(seed)
        found.append(torch.empty(64, 64).exponential_(generator=torch.Generator().manual_seed(7)))
        with torch.inference_mode(seed == 1):
            found.append(torch.multinomial(torch.ones(64, 32), 2))
    return found

before = samples()
draws.keep_draws()
for draws.MOST_BYTES in (10**8, 20_000):
    torch.testing.assert_close(samples(), before, rtol=0, atol=0)
"""


def test_samples_are_torchs_own():
    """In another process, since the kernel lasts as long as it does."""
    done = subprocess.run([sys.executable, "-c", SAMPLES], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
