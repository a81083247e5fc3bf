"""The judge of random programs: float64 NumPy with derivatives, sharing no code with minitf.

Each value carries a bound on the error that rounding could have put in it, in units of the working
dtype's epsilon. A sum that cancels is thus allowed a large relative error, and a plain product
almost none. Integers and bools keep their dtypes, and are exact.
"""

import itertools
import math

import numpy as np

_numbers = itertools.count()


class Value:
    __array_ufunc__ = None
    limits = np.finfo(np.float32)  # of the dtype that the step being judged works in

    def __init__(self, array, error=None, links=()):
        """`links` pair each operand with the function from this value's gradient to its share."""
        self.array, self.error = np.asarray(array), error
        self.links = [link for link in links if link[0].is_float] if self.is_float else []
        self.number = next(_numbers)

    @property
    def shape(self):
        return self.array.shape

    @property
    def is_float(self):
        return self.array.dtype.kind == "f"

    def settle(self, actual):
        """Go on from what minitf computed, so that no rounding ever decides a kink or a branch."""
        self.array, self.error = actual.astype(float) if self.is_float else actual, None

    def __add__(self, other):
        return add(self, other)

    def __sub__(self, other):
        return subtract(self, other)

    def __mul__(self, other):
        return multiply(self, other)

    def __truediv__(self, other):
        return divide(self, other)

    def __neg__(self):
        return negative(self)

    def __rsub__(self, other):
        return subtract(other, self)

    def __rtruediv__(self, other):
        return divide(other, self)

    __radd__, __rmul__ = __add__, __mul__


def exact(x):
    if isinstance(x, Value):
        return x
    x = np.asarray(x, float if type(x) is int else None)
    return Value(x.astype(float) if x.dtype.kind == "f" else x)


def plain(x):
    return x.array if isinstance(x, Value) else x


def _rounded(array, size, inherited, links):
    """A result that was rounded at `size`. Nothing is known of one that may have overflowed."""
    if array.dtype.kind != "f":
        return Value(array)
    limits = Value.limits
    error = size + (inherited + float(limits.tiny) / float(limits.eps))
    return Value(array, np.where(size > float(limits.max) / 2, np.inf, error), links)


def elementwise(function, *slopes):
    """Each slope takes the result and the operands, as Values or as arrays."""

    def apply(*operands):
        if not any(isinstance(x, Value) for x in operands):
            return function(*operands)
        operands = list(map(exact, operands))
        arrays = [x.array for x in operands]
        array, inherited, links = np.asarray(function(*arrays)), 0.0, []
        for x, slope in zip(operands, slopes):
            if x.error is not None:
                inherited = inherited + np.abs(slope(array, *arrays)) * x.error
            links.append((x, lambda g, y, x=x, f=slope: sum_to(g * f(y, *operands), x.shape)))
        return _rounded(array, np.abs(array), inherited, links)

    return apply


def mask(compare):
    return lambda y, *operands: compare(*map(plain, operands)) * 1.0


def flat(*_):
    return 0.0


add = elementwise(np.add, lambda z, x, y: 1.0, lambda z, x, y: 1.0)
subtract = elementwise(np.subtract, lambda z, x, y: 1.0, lambda z, x, y: -1.0)
multiply = elementwise(np.multiply, lambda z, x, y: y, lambda z, x, y: x)
divide = elementwise(np.divide, lambda z, x, y: 1 / y, lambda z, x, y: -z / y)
negative = elementwise(np.negative, lambda y, x: -1.0)
exp = elementwise(np.exp, lambda y, x: y)
expm1 = elementwise(np.expm1, lambda y, x: exp(x))
log = elementwise(np.log, lambda y, x: 1 / x)
log1p = elementwise(np.log1p, lambda y, x: 1 / (1 + x))
sqrt = elementwise(np.sqrt, lambda y, x: 0.5 / y)
tanh = elementwise(np.tanh, lambda y, x: 1 - y * y)
sigmoid = elementwise(lambda x: 1 / (1 + np.exp(-x)), lambda y, x: y * (1 - y))
softplus = elementwise(lambda x: np.logaddexp(0, x), lambda y, x: sigmoid(x))
sin = elementwise(np.sin, lambda y, x: cos(x))
cos = elementwise(np.cos, lambda y, x: -sin(x))
absolute = elementwise(np.abs, mask(np.sign))
relu = elementwise(lambda x: np.maximum(x, 0), mask(lambda x: x > 0))
maximum = elementwise(np.maximum, mask(np.greater_equal), mask(lambda x, y: ~(x >= y)))
minimum = elementwise(np.minimum, mask(np.less_equal), mask(lambda x, y: ~(x <= y)))
where = elementwise(np.where, flat, mask(lambda c, x, y: c), mask(lambda c, x, y: ~c))
power = elementwise(
    np.power,
    lambda z, x, y: y * power(x, y - 1),
    lambda z, x, y: z * log(where(plain(x) > 0, x, 1.0)),
)


def on_no_path(x, like):
    """Zeros. A graph gives an untaken branch's operand a gradient of 0, and 0 * inf is NaN."""
    return Value(np.zeros(like.shape), None, [(x, lambda g, y: exact(np.zeros(x.shape)))])


def take(x, picks):
    """The values at these places of the flattened `x`; -1 gives a zero."""

    def move(array):
        return np.append(array, np.zeros(1, array.dtype))[picks]

    error = None if x.error is None else move(x.error)
    return Value(move(x.array), error, [(x, lambda g, y: put(g, picks, x.shape))])


def put(x, picks, shape):
    """The reverse of `take`: each value is added at its place."""
    size = math.prod(shape)

    def move(array):
        return np.bincount(np.ravel(picks) + 1, array.ravel(), size + 1)[1:].reshape(shape) * 1.0

    inherited = 0.0 if x.error is None else move(x.error)
    links = [(x, lambda g, y: take(g, picks))]
    return _rounded(move(x.array), move(np.abs(x.array)), inherited, links)


def places(x):
    return np.arange(x.array.size).reshape(x.shape)


def moved(x, rearrange):
    """Any op that only moves values is known by what it does to their places."""
    return take(x, rearrange(places(x) + 1) - 1)


def joined(parts, join):
    ends = np.cumsum([0] + [x.array.size for x in parts])
    picks = join([places(x) + start for x, start in zip(parts, ends)])
    errors = [np.zeros(x.shape) if x.error is None else x.error for x in parts]
    links = []
    for x, start, end in zip(parts, ends, ends[1:]):
        own = np.where((start <= picks) & (picks < end), picks - start, -1)
        links.append((x, lambda g, y, own=own, x=x: put(g, own, x.shape)))
    return Value(join([x.array for x in parts]), join(errors), links)


def reshape(x, shape):
    error = None if x.error is None else x.error.reshape(shape)
    return Value(x.array.reshape(shape), error, [(x, lambda g, y: reshape(g, x.shape))])


def total(x, axes, keepdims=True):
    array = x.array.sum(axes, x.array.dtype, keepdims=True)
    inherited = 0.0 if x.error is None else x.error.sum(axes, keepdims=True)
    links = [(x, lambda g, y: g * np.ones(x.shape))]
    result = _rounded(array, np.abs(x.array).sum(axes, keepdims=True), inherited, links)
    return result if keepdims else reshape(result, array.squeeze(axes).shape)


def sum_to(x, shape):
    if x.shape == shape:
        return x
    padded = (1,) * (len(x.shape) - len(shape)) + shape
    return reshape(total(x, tuple(axis for axis, n in enumerate(padded) if n == 1)), shape)


def extreme(x, axes, largest):
    """Values that tie share the gradient."""
    ends = (
        (-np.inf, np.inf)
        if x.is_float
        else (np.iinfo(x.array.dtype).min, np.iinfo(x.array.dtype).max)
    )
    reduce, initial = (np.max, ends[0]) if largest else (np.min, ends[1])
    array = np.asarray(reduce(x.array, axes, keepdims=True, initial=initial))
    shares = (x.array == array) / (x.array == array).sum(axes, keepdims=True)
    return Value(array, None, [(x, lambda g, y: g * shares)])


def swap(x):
    return moved(x, lambda array: array.swapaxes(-1, -2))


def matmul(a, b):
    size_a, size_b = np.abs(a.array), np.abs(b.array)
    inherited = 0.0 if a.error is None else a.error @ size_b
    inherited = inherited + (0.0 if b.error is None else size_a @ b.error)
    links = [
        (a, lambda g, y: sum_to(matmul(g, swap(b)), a.shape)),
        (b, lambda g, y: sum_to(matmul(swap(a), g), b.shape)),
    ]
    return _rounded(a.array @ b.array, size_a @ size_b, inherited, links)


def log_softmax(x, axis):
    shifted = x - x.array.max(axis, keepdims=True, initial=-np.inf)
    return shifted - log(total(exp(shifted), (axis,)))


def windows(x, size, strides, dilations, padding):
    """The places of (batch, row, column, tap, channel) in the images; -1 in the padding."""
    spans = [(n - 1) * d + 1 for n, d in zip(size, dilations)]
    extra = [
        max((-(-length // stride) - 1) * stride + span - length, 0) * (padding == "SAME")
        for length, stride, span in zip(x.shape[1:3], strides, spans)
    ]
    pads = [(0, 0), *[(n // 2, n - n // 2) for n in extra], (0, 0)]
    views = np.lib.stride_tricks.sliding_window_view(np.pad(places(x) + 1, pads) - 1, spans, (1, 2))
    views = views[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    return views.reshape(*views.shape[:4], math.prod(size)).swapaxes(3, 4)


def convolve(x, filters, strides, dilations, padding):
    picks = windows(x, filters.shape[:2], strides, dilations, padding)
    depth = math.prod(filters.shape[:3])
    patches = take(x, picks.reshape(math.prod(picks.shape[:3]), depth))
    product = matmul(patches, reshape(filters, (depth, filters.shape[3])))
    return reshape(product, (*picks.shape[:3], filters.shape[3]))


def max_pool(x, size, strides, padding):
    picks = windows(x, size, strides, (1, 1), padding)
    values = np.where(picks < 0, -np.inf, take(x, picks).array)
    is_best = ((values == values.max(3, keepdims=True)) | np.isnan(values)) & (picks >= 0)
    best = take(x, np.take_along_axis(picks, is_best.argmax(3)[:, :, :, None], 3)[:, :, :, 0])
    # No pixel equals a maximum that is NaN, so none gets its gradient.
    is_nan = np.isnan(best.array)
    return Value(best.array, best.error, [(best, lambda g, y: where(is_nan, 0.0, g))])


def avg_pool(x, size, strides, padding):
    picks = windows(x, size, strides, (1, 1), padding)
    return total(take(x, picks), (3,), keepdims=False) / ((picks >= 0).sum(3) * 1.0)


def ancestors(y):
    found, pending = {}, [y]
    while pending:
        value = pending.pop()
        if value.number not in found:
            found[value.number] = value
            pending += [x for x, _ in value.links]
    return [found[number] for number in sorted(found)]


def gradient(y, x, seed):
    path = {x.number: x}
    for value in ancestors(y):
        if any(operand.number in path for operand, _ in value.links):
            path[value.number] = value
    totals = {y.number: seed}
    for number in sorted(path, reverse=True):
        for operand, share_of in path[number].links:
            if operand.number in path and number in totals:
                share, before = share_of(totals[number], path[number]), totals.get(operand.number)
                totals[operand.number] = share if before is None else before + share
    return totals.get(x.number, exact(np.zeros(x.shape))) * 1.0
