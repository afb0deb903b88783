import pytest
import torch

STEP = 1e-6


def slope(loss_of, weights, names, seed=0):
    """The loss's derivative along a random direction in `names`: by autograd, and numerically."""
    generator = torch.Generator().manual_seed(seed)
    direction = {x: torch.randn(weights[x].shape, generator=generator).double() for x in names}
    free = {name: tensor.detach().requires_grad_() for name, tensor in weights.items()}
    found = torch.autograd.grad(loss_of(free), [free[x] for x in names], materialize_grads=True)
    exact = sum((g * direction[x]).sum() for x, g in zip(names, found, strict=True))
    with torch.no_grad():
        ahead, behind = (
            loss_of({**weights, **{x: weights[x] + step * direction[x] for x in names}})
            for step in (STEP, -STEP)
        )
    return float(exact), float(ahead - behind) / (2 * STEP)


def assert_gradient_is_right(loss_of, weights, names):
    exact, numerical = slope(loss_of, weights, names)
    assert abs(exact) > 1e-7
    assert exact == pytest.approx(numerical, rel=1e-4)
