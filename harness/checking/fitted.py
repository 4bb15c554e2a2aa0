"""The faults that show in the fitted constants: a tensor's scale, its decay and what it carries over."""

from dataclasses import replace

import numpy as np

from harness.checking.evidence import Evidence
from harness.checking.explanation import Explanation, Finding

SAME_SCALE = {"float64": 1e-5, "float32": 5e-3}
ERASING_DECAY = 0.4999  # of a tensor in one step: half or more is no penalty that a network could learn under
SYMBOLS = {"weight": "W", "bias": "b"}


def with_fitted_faults(found: Explanation, evidence: Evidence) -> Explanation:
    """The common scale is the one that most tensors have."""
    rows, closeness = float(evidence.rows.max()), SAME_SCALE[evidence.dtype]
    faulty_biases = {index for index, variant in found.variants if variant.link == "bias"}
    sizes = [
        abs(fit.scale) for index, kind, fit in found.fits if kind == "weight" or index not in faulty_biases
    ]
    weights = [abs(fit.scale) for _, kind, fit in found.fits if kind == "weight"]
    votes = {size: sum(np.isclose(size, sizes, rtol=closeness, atol=0)) for size in weights}
    common = max(votes, key=votes.__getitem__)
    findings, excused = [], {}
    for index, kind, fit in found.fits:
        factor, symbol = abs(fit.scale) / common, SYMBOLS[kind]
        step = f"rate * dL/d{symbol}"
        if fit.scale < 0:
            findings.append(Finding("ascent", index + 1, f"{symbol} += {step}", f"{symbol} -= {step}"))
        if is_unreset := fit.carry and np.isclose(fit.carry, [1, 1 / rows], rtol=closeness).any():
            findings.append(Finding("unreset-accumulator", index + 1, "buffer += dL/dw", "buffer = dL/dw"))
        if fit.scale and abs(factor - 1) > closeness and not (kind == "bias" and index in faulty_biases):
            by_rows = kind == "bias" and np.isclose(factor, [rows, 1 / rows], rtol=closeness).any()
            fault = "bias-gradient" if by_rows else "layer-scale"
            findings.append(Finding(fault, index + 1, f"{factor:.4g} * dL/d{symbol}", f"dL/d{symbol}"))
        kept = 1 - found.decay_per_step(fit)
        # Overwritten by its velocity, a tensor keeps as much of itself as a velocity does.
        is_velocity = found.rule and not fit.carry and abs(kept - found.rule.carry) < closeness and fit.decay
        if is_overwritten := kept < closeness or is_velocity:
            old = f"{kept:.3g} * {symbol} " if abs(kept) > closeness else ""
            formulas = f"{symbol} = {old}- {step}", f"{symbol} -= {step}"
            findings.append(Finding("overwritten-weights", index + 1, *formulas))
        decay = 0.0 if is_overwritten or 1 - kept >= ERASING_DECAY else fit.decay
        excused[index, kind] = fit._replace(decay=decay, carry=0.0 if is_unreset else fit.carry)
    return replace(found, findings=found.findings + tuple(findings), scale=common, excused=excused)
