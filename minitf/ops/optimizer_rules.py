"""The update rules, each written once for TensorFlow 1 and 2.

A rule takes the variable w, its slots, the gradient g and some scalars, and returns the new w and
slots. An adaptive rule takes g² too, as gg. Where the eras differ, they pass different scalars.
A `weight` is the share that the newest value has in a running average: one minus the decay that
papers call beta or rho.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import functions
from ..kernels.runtime.lanes import Number, Vector, intrinsic
from .updates import Adaptive, Update, tick

New = tuple[Number, ...]


def _either(on_vectors: Callable[..., Any], on_arrays: Callable[..., Any]) -> Callable[..., Any]:
    """Float16 has no kernels, so its variables take the same formulas through NumPy."""
    return lambda *x: (on_vectors if isinstance(x[0], Vector) else on_arrays)(*x)


sqrt, power = _either(functions.sqrt, np.sqrt), _either(functions.power, np.power)
maximum, minimum = _either(functions.maximum, np.maximum), _either(functions.minimum, np.minimum)


def blend(average: Number, newest: Number, weight: Number) -> Number:
    return average + (newest - average) * weight


def _descent(w: Number, g: Number, rate: Number) -> New:
    return (w - g * rate,)


DESCENT = Update("GradientDescent", _descent)


def _momentum(nesterov: bool) -> Update:
    """Keras puts the rate into the velocity, as `gain`; 1.x applies it afterwards, as `reach`."""

    def rule(w: Number, m: Number, g: Number, keep: Number, gain: Number, reach: Number) -> New:
        m = m * keep - g * gain
        return w - (m * keep - g * gain if nesterov else m) * reach, m

    return Update("Nesterov" if nesterov else "Momentum", rule, slots=1, cost=5)


momentum = {nesterov: _momentum(nesterov) for nesterov in (False, True)}.__getitem__


def _adam(w: Number, m: Number, v: Number, g: Number, gg: Number, *scalars: Number) -> New:
    rate, weight_1, weight_2, epsilon = scalars
    m, v = blend(m, g, weight_1), blend(v, gg, weight_2)
    return w - m * rate / (sqrt(v) + epsilon), m, v


def _amsgrad(
    w: Number, m: Number, v: Number, peak: Number, g: Number, gg: Number, *scalars: Number
) -> New:
    rate, weight_1, weight_2, epsilon = scalars
    m, v = blend(m, g, weight_1), blend(v, gg, weight_2)
    peak = maximum(peak, v)
    return w - m * rate / (sqrt(peak) + epsilon), m, v, peak


def _adamax(w: Number, m: Number, peak: Number, g: Number, size: Number, *scalars: Number) -> New:
    rate, weight_1, beta_2, epsilon = scalars
    m, peak = blend(m, g, weight_1), maximum(beta_2 * peak, size)
    return w - m * rate / (peak + epsilon), m, peak


def _nadam(w: Number, m: Number, v: Number, g: Number, gg: Number, *scalars: Number) -> New:
    m_rate, g_rate, v_scale, beta_1, beta_2, epsilon = scalars
    m, v = blend(m, g, 1 - beta_1), blend(v, gg, 1 - beta_2)
    return w - (m * m_rate + g * g_rate) / (sqrt(v * v_scale) + epsilon), m, v


ADAM = Adaptive("Adam", _adam, slots=2, cost=20)
AMSGRAD = Adaptive("AMSGrad", _amsgrad, slots=3, cost=22)
ADAMAX = Adaptive("Adamax", _adamax, slots=2, cost=14, measure="abs")
NADAM = Adaptive("Nadam", _nadam, slots=2, cost=24)


def _rmsprop(has_momentum: bool, centered: bool) -> Update:
    """Its slots are the mean square, then the momentum and the mean gradient if it has them."""

    def rule(w: Number, square: Number, *operands: Number) -> New:
        *extras, g, gg, rate, weight, keep, epsilon = operands
        spread = square = blend(square, gg, weight)
        if centered:
            mean = extras[-1] = blend(extras[-1], g, weight)
            spread = square - mean * mean
        step = rate * g / sqrt(spread + epsilon)
        if has_momentum:
            step = extras[0] = keep * extras[0] + step
        return w - step, square, *extras

    name = "Centered" * centered + "RMSProp" + "WithMomentum" * has_momentum
    return Adaptive(name, rule, slots=1 + has_momentum + centered, cost=18)


_RMSPROPS = {flags: _rmsprop(*flags) for flags in itertools.product((False, True), repeat=2)}


def rmsprop(has_momentum: bool, centered: bool) -> Update:
    return _RMSPROPS[has_momentum, centered]


def _adagrad(w: Number, total: Number, g: Number, gg: Number, rate: Number, epsilon: Number) -> New:
    total = total + gg
    return w - rate * g / sqrt(total + epsilon), total


def _adadelta(
    w: Number, square: Number, steps: Number, g: Number, gg: Number, *scalars: Number
) -> New:
    rate, weight, epsilon = scalars
    square = blend(square, gg, weight)
    ratio = (steps + epsilon) / (square + epsilon)
    return w - rate * sqrt(ratio) * g, square, blend(steps, ratio * gg, weight)


def _ftrl(w: Number, total: Number, linear: Number, g: Number, gg: Number, *scalars: Number) -> New:
    rate, rate_power, l1, l2, shrinkage, beta = scalars
    before, total = power(total, -rate_power), total + gg
    after = power(total, -rate_power)
    linear = linear + (g + 2 * shrinkage * w - (after - before) / rate * w)
    excess = minimum(maximum(linear, -l1), l1) - linear
    return excess / ((after + beta) / rate + 2 * l2), total, linear


ADAGRAD = Adaptive("Adagrad", _adagrad, slots=1, cost=14)
ADADELTA = Adaptive("Adadelta", _adadelta, slots=2, cost=28)
FTRL = Adaptive("Ftrl", _ftrl, slots=2, cost=180)

# These two have the same form, though they follow no gradient.
MOVING_AVERAGE = Update("MovingAverage", lambda average, x, weight: (blend(average, x, weight),))
WEIGHT_DECAY = Update("WeightDecay", lambda w, decay, rate: (w - w * decay * rate,), gradients=0)


def _unbiased(rate: Vector, power_1: Vector, power_2: Vector) -> Vector:
    """Adam's averages start at zero, so after t steps they fall short by a factor 1 - betaᵗ."""
    return rate * functions.sqrt(1 - power_2) / (1 - power_1)


def _raised(base: Number, steps: Vector, like: Vector) -> Vector:
    return intrinsic("pow", base, steps.astype(like.dtype))


def _adam_by_count(steps: Vector, rate: Vector, beta_1: Vector, beta_2: Vector) -> New:
    steps = steps + 1
    return steps, _unbiased(rate, _raised(beta_1, steps, rate), _raised(beta_2, steps, rate))


def _adam_by_powers(power_1: Vector, power_2: Vector, *scalars: Vector) -> New:
    rate, beta_1, beta_2 = scalars
    rate = _unbiased(rate, power_1.astype(rate.dtype), power_2.astype(rate.dtype))
    return power_1 * beta_1, power_2 * beta_2, rate, 1 - beta_1, 1 - beta_2


def _adamax_by_count(steps: Vector, rate: Vector, beta_1: Vector) -> New:
    return steps + 1, rate / (1 - _raised(beta_1, steps + 1, rate))


def _nadam_by_count(steps: Vector, product: Vector, *scalars: Vector) -> New:
    rate, beta_1, beta_2 = scalars
    now, then = [beta_1 * (1 - 0.5 * _raised(0.96, steps + ahead, rate)) for ahead in (1, 2)]
    product = now * product
    m_rate, g_rate = rate * then / (1 - product * then), rate * (1 - now) / (1 - product)
    return steps + 1, product, m_rate, g_rate, 1 / (1 - _raised(beta_2, steps + 1, rate))


count = tick("CountStep", lambda steps: (steps + 1,), state=1, results=0)
adam_by_count = tick("AdamRate", _adam_by_count, state=1, results=1)
adam_by_powers = tick("AdamRateFromPowers", _adam_by_powers, state=2, results=3)
adamax_by_count = tick("AdamaxRate", _adamax_by_count, state=1, results=1)
nadam_by_count = tick("NadamRates", _nadam_by_count, state=2, results=3)
