"""Elementary functions on tiles, by polynomial approximation."""

import math
from typing import Any

from emorun.models.kernels.compilation import compile_inline
from emorun.models.kernels.simd import add_exponent, get_exponent, maximum, minimum

LOG2_E = math.log2(math.e)
MIN_EXPONENT = -80.0  # float32 `exp2` never returns less than 2⁻⁸⁰

# Adding these rounds to an integer, which lands in the low mantissa bits.
_FLOAT32_ROUNDING = 1.5 * 2**23
_FLOAT64_ROUNDING = 1.5 * 2**52
# Polynomials for 2^x on [-1/2, 1/2], highest degree first: minimax for float32, Taylor for float64.
_FLOAT32_COEFFICIENTS = (0.0013264729096, 0.00967151264, 0.055507337372, 0.240222420855, 0.693146977603, 1.0)
_FLOAT64_COEFFICIENTS = tuple(math.log(2) ** degree / math.factorial(degree) for degree in range(13, -1, -1))


@compile_inline
def _approximate_exp2(x: Any, rounding: float, coefficients: tuple[float, ...]) -> Any:
    rounded = x + rounding
    fraction = x - (rounded - rounding)
    power = fraction * coefficients[0] + coefficients[1]
    for index in range(2, len(coefficients)):
        power = power * fraction + coefficients[index]
    return add_exponent(power, rounded)


@compile_inline
def exp2(x: Any) -> Any:
    """2^x in float32 for x < 127, with a relative error of 2e-7."""
    return _approximate_exp2(maximum(x, MIN_EXPONENT), _FLOAT32_ROUNDING, _FLOAT32_COEFFICIENTS)


@compile_inline
def exp2_float64(x: Any) -> Any:
    """2^x in float64 for x < 1023, to rounding error; at least 2⁻⁵⁰⁰."""
    return _approximate_exp2(maximum(x, -500.0), _FLOAT64_ROUNDING, _FLOAT64_COEFFICIENTS)


@compile_inline
def log2(x: Any) -> Any:
    """log₂ x in float32 for positive normal x, by the series of artanh."""
    exponent = get_exponent(x, math.sqrt(0.5))
    mantissa = add_exponent(x, _FLOAT32_ROUNDING - exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    return exponent + ratio * (2 * LOG2_E) * (1.0 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7))))


@compile_inline
def tanh(x: Any) -> Any:
    """tanh x in float32, by a minimax rational function with a relative error of 1e-6."""
    clipped = maximum(minimum(x, 7.0), -7.0)
    square = clipped * clipped
    numerator = ((4.023173745e-06 * square + 0.002299696807) * square + 0.123301315) * square + 1.0
    denominator = ((0.0001446583903 * square + 0.02118405162) * square + 0.4566294099) * square + 1.0
    return clipped * numerator / denominator
