"""The usual checkers. Each says whether `gradient` passes as that of `loss` at `w`."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import jax
import numpy as np
from jax.test_util import check_grads
from scipy.optimize import check_grad

Function = Callable[[Any], Any]
SCIPY_PASS_MARK = 1e-6  # check_grad returns an error and has no default mark


def with_jax(loss: Function, gradient: Any, w: Any) -> bool:
    claimed = jax.custom_vjp(lambda w: loss(w))
    claimed.defvjp(lambda w: (loss(w), None), lambda _, upstream: (upstream * gradient,))
    try:
        check_grads(claimed, (w,), order=1, modes=["rev"])
    except AssertionError:
        return False
    return True


def with_scipy(loss: Function, gradient: Any, w: Any) -> bool:
    return bool(check_grad(lambda v: float(loss(v.astype(w.dtype))), lambda _: gradient, w) < SCIPY_PASS_MARK)


def with_allclose(loss: Function, gradient: Any, w: Any, **tolerances: Any) -> bool:
    return bool(np.allclose(gradient, jax.grad(loss)(w), **tolerances))


def with_torch(loss: Function, gradient: Any, w: Any) -> bool:
    import warnings

    import torch

    class Claimed(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, v: Any) -> Any:
            return torch.tensor(np.array(loss(v.detach().numpy().copy())))

        @staticmethod
        def backward(context: Any, upstream: Any) -> Any:
            return upstream * torch.tensor(gradient)

    with warnings.catch_warnings(action="ignore"):  # it advises against float32
        return bool(
            torch.autograd.gradcheck(
                Claimed.apply, torch.tensor(w, requires_grad=True), raise_exception=False
            )
        )


AT_DEFAULTS = {"jax check_grads": with_jax, "scipy check_grad": with_scipy, "numpy allclose": with_allclose}
if find_spec("torch"):
    AT_DEFAULTS["torch gradcheck"] = with_torch
RELATIVE = "allclose atol=0"  # the control: without an absolute tolerance, a gradient's size does not matter
CHECKERS: dict[str, Callable[..., bool]] = {**AT_DEFAULTS, RELATIVE: partial(with_allclose, atol=0)}
