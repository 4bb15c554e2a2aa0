"""`lax.logistic` in float64, in half the time that XLA's takes on a CPU: it divides once, not twice.

Only the autodiff twin calls it, and only its value is replaced. The derivative is still JAX's.
"""

from math import comb, perm

import numpy as np
from jax import lax
from jax.interpreters import mlir
from jax.stages import Lowered, Traced

from harness.problem.network import Array

# e^r = P(r) / P(-r), to 2e-19 for |r| <= ln(2) / 2: the Padé approximant of degree 6.
PADE = [comb(6, power) / perm(12, power) for power in range(7)]
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first's multiples are exact
FLAT_BELOW, FLAT_ABOVE = -709.0, 40.0  # where the result is 0, and 1
EXPONENT_BIAS, FRACTION_BITS = 1023, 52


def logistic(z: Array) -> Array:
    """e^z / (e^z + 1), with e^z = 2^n e^r as a fraction whose denominator cancels."""
    z = lax.clamp(FLAT_BELOW, z, FLAT_ABOVE)
    n = lax.round(z * (1 / np.log(2)), lax.RoundingMethod.TO_NEAREST_EVEN)
    r = z - n * LN2_HIGH - n * LN2_LOW
    square = r * r
    even, odd = _polynomial(PADE[::2], square), r * _polynomial(PADE[1::2], square)
    numerator = _power_of_two(n) * (even + odd)
    return numerator / (numerator + (even - odd))


def _polynomial(coefficients: list[float], x: Array) -> Array:
    first, *rest = coefficients
    return first + x * _polynomial(rest, x) if rest else first


def _power_of_two(n: Array) -> Array:
    """Adding 2^52 leaves the biased n in the lowest bits, from where it moves into the exponent's."""
    bits = lax.bitcast_convert_type(n + (2.0**FRACTION_BITS + EXPONENT_BIAS), np.int64)
    return lax.bitcast_convert_type(bits << FRACTION_BITS, np.float64)


def lower_with_logistic(traced: Traced) -> Lowered:
    """Replaces it in this program alone. That takes a private option, which a later JAX may drop."""
    try:
        rule = mlir.lower_fun(lambda z, accuracy=None: logistic(z), multiple_results=False)
        parameters = mlir.LoweringParameters(override_lowering_rules=((lax.logistic_p, rule),))
        return traced.lower(_private_parameters=parameters)
    except AttributeError, TypeError:
        return traced.lower()
