"""What random programs are made of.

Each family picks its operands from a program under construction, `p`, and adds one instruction:
what to do through TensorFlow's API, and what the reference says of that.
"""

import math
import operator

import numpy as np

from . import reference as ref

FAMILIES = []


def family(weight):
    return lambda function: FAMILIES.extend([function] * weight) or function


def api(path):
    """The function of that name in whichever library the mode holds."""
    return lambda mode, *operands: operator.attrgetter(path)(mode.tf)(*operands)


def on_arrays(function):
    """For a result that no gradient flows through."""
    return lambda *operands: ref.elementwise(function, *[ref.flat] * len(operands))(*operands)


UNARY = {  # the kinds of dtype that each takes, and its reference
    "negative": ("fi", ref.negative),
    "abs": ("fi", ref.absolute),
    "square": ("fi", lambda x: x * x),
    "sign": ("f", on_arrays(np.sign)),
    "floor": ("f", on_arrays(np.floor)),
    "round": ("f", on_arrays(np.round)),
    "exp": ("f", ref.exp),
    "math.expm1": ("f", ref.expm1),
    "math.log": ("f", ref.log),
    "math.log1p": ("f", ref.log1p),
    "sqrt": ("f", ref.sqrt),
    "math.rsqrt": ("f", lambda x: 1 / ref.sqrt(x)),
    "math.reciprocal": ("f", lambda x: 1 / x),
    "tanh": ("f", ref.tanh),
    "sigmoid": ("f", ref.sigmoid),
    "sin": ("f", ref.sin),
    "nn.softplus": ("f", ref.softplus),
    "nn.relu": ("f", ref.relu),
    "math.is_nan": ("f", on_arrays(np.isnan)),
    "logical_not": ("b", on_arrays(np.logical_not)),
    "identity": ("fiub", lambda x: ref.reshape(x, x.shape)),
    "stop_gradient": ("f", on_arrays(np.copy)),
    "zeros_like": ("fiub", on_arrays(np.zeros_like)),
}
BINARY = {
    "add": ("fiu", ref.add),
    "subtract": ("fiu", ref.subtract),
    "multiply": ("fiu", ref.multiply),
    "divide": ("f", ref.divide),
    "pow": ("f", ref.power),
    "maximum": ("fiu", ref.maximum),
    "minimum": ("fiu", ref.minimum),
    "math.squared_difference": ("f", lambda x, y: (x - y) * (x - y)),
    "less": ("fiu", on_arrays(np.less)),
    "greater_equal": ("fiu", on_arrays(np.greater_equal)),
    "equal": ("fiub", on_arrays(np.equal)),
    "logical_and": ("b", on_arrays(np.logical_and)),
}


@family(6)
def unary(p):
    x = p.pick()
    name = p.choice([name for name, (kinds, _) in UNARY.items() if x.dtype.kind in kinds])
    p.emit(name, api(name), UNARY[name][1], x)


@family(8)
def binary(p):
    x = p.pick()
    names = [name for name, (kinds, _) in BINARY.items() if x.dtype.kind in kinds]
    name = p.choice(names + names[:3] * 2)
    operands = p.shuffled([x, p.like(p.broadcastable(x.shape), x.dtype)])
    p.emit(name, api(name), BINARY[name][1], *operands)


@family(1)
def integer_division(p):
    x, name = p.pick("i"), p.choice(["floordiv", "mod"])
    divisor = p.leaf(np.asarray(p.choice([-3, 2, 7]), x.dtype))
    p.emit(name, api(f"math.{name}"), on_arrays(getattr(operator, name)), x, divisor)


@family(2)
def where(p):
    x = p.pick()
    condition, y = (p.like(p.broadcastable(x.shape), dtype) for dtype in (np.dtype(bool), x.dtype))
    p.emit("where", api("where"), ref.where, condition, x, y)


@family(2)
def cast(p):
    x, dtype = p.pick(), np.dtype(p.choice(p.dtypes))
    if x.dtype.kind == "f" and dtype.kind in "iu" and not ((x.array >= 0) & (x.array < 99)).all():
        dtype = np.dtype(bool)  # what does not fit an integer is undefined

    def reference(x):
        return x * 1.0 if x.is_float and dtype.kind == "f" else ref.exact(x.array.astype(dtype))

    p.emit(f"cast {dtype}", lambda mode, x: mode.tf.cast(x, dtype.name), reference, x)


def rearrange(p, name, run, numpy, x, *settings):
    """An op that only moves values. Its settings are numbers, or else tensors that are fed."""
    p.emit_with(name, run, lambda x: ref.moved(x, numpy), [x], *settings)


@family(2)
def reshape(p):
    x = p.pick()
    shape = p.shuffled(x.shape)
    cut = p.randint(0, len(shape))
    shape = p.choice([shape, [math.prod(shape[:cut]), *shape[cut:]], [*shape[:3], -1][-3:]])
    shape = shape if x.array.size or -1 not in shape else [0, 3]
    rearrange(p, "reshape", api("reshape"), lambda a: a.reshape(shape), x, shape)


@family(2)
def transpose(p):
    x = p.pick(rank=range(2, 6))
    order = p.shuffled(range(x.ndim))
    rearrange(p, "transpose", api("transpose"), lambda a: a.transpose(order), x, order)


@family(3)
def index(p):
    x = p.pick(rank=range(1, 6))

    def part(size):
        if size and p.chance(0.2):
            return p.randint(-size, size - 1)
        ends = [p.randint(-size - 1, size + 1) if p.chance(0.3) else None for _ in range(2)]
        return slice(*ends, p.choice([None, None, None, 2, -1, -3]))

    key = [part(size) for size in x.shape[: p.randint(1, x.ndim)]]
    if p.chance(0.2) and x.ndim < 5:
        key.insert(p.randint(0, len(key)), None)
    key = tuple(key)
    rearrange(p, f"[{key}]", lambda mode, x: x[key], lambda a: a[key], x)


@family(2)
def enlarge(p):
    x, name = p.pick("fi", rank=range(1, 5)), p.choice(["broadcast_to", "tile", "pad"])
    if name == "broadcast_to":
        setting = [p.size(x.array.size), *[p.choice([1, 2]) if n == 1 else n for n in x.shape]]
    elif name == "tile":
        setting = p.shuffled([p.choice([1, 2, 3]), p.choice([1, 2]), 1, 1])[: x.ndim]
    else:
        setting = [[p.randint(0, 2), p.randint(0, 1)] for _ in x.shape]
    rearrange(p, name, api(name), lambda a: getattr(np, name)(a, setting), x, setting)


@family(2)
def join(p):
    x, name = p.pick(rank=range(1, 5)), p.choice(["concat", "concat", "stack"])
    axis = p.randint(-x.ndim, x.ndim - 1)
    parts = [x]
    for _ in range(p.randint(1, 2)):
        shape = list(x.shape)
        if name == "concat" and p.chance(0.5):
            shape[axis] = p.size(math.prod(x.shape[:axis] + x.shape[axis:][1:]))
        parts.append(p.like(tuple(shape), x.dtype))
    numpy = np.concatenate if name == "concat" else np.stack
    p.emit(
        f"{name} {axis}",
        lambda mode, *parts: api(name)(mode, list(parts), axis),
        lambda *parts: ref.joined(parts, lambda arrays: numpy(arrays, axis)),
        *p.shuffled(parts),
    )


@family(1)
def split(p):
    x = p.pick(rank=range(1, 6))
    axis, kept = p.randint(0, x.ndim - 1), p.randint(0, 1)
    first = p.randint(0, x.shape[axis])
    rearrange(
        p,
        f"split {axis} {kept}",
        lambda mode, x, sizes: mode.tf.split(x, sizes, axis, num=2)[kept],
        lambda a: np.split(a, [first], axis)[kept],
        x,
        [first, x.shape[axis] - first],
    )


@family(2)
def gather(p):
    x = p.pick(rank=range(1, 5), filled=True)
    axis = p.randint(0, x.ndim - 1)
    picks = p.indices([p.size(x.array.size // x.shape[axis]), 2][: p.randint(0, 2)], x.shape[axis])
    p.emit(
        f"gather {axis}",
        lambda mode, x, picks: mode.tf.gather(x, picks, axis=axis),
        lambda x, picks: ref.moved(x, lambda a: a.take(picks.array, axis)),
        x,
        picks,
    )


@family(1)
def boolean_mask(p):
    """The shape of its result depends on values, so what follows is planned during the run."""
    x = p.pick(rank=range(1, 5))
    mask = p.like(x.shape[:1], np.dtype(bool))
    p.emit(
        "boolean_mask",
        lambda mode, x, mask: mode.tf.boolean_mask(x, mask),
        lambda x, mask: ref.moved(x, lambda a: a[mask.array]),
        x,
        mask,
    )


def _mean(x, axes):
    return ref.total(x, axes) / float(math.prod(x.shape[axis] for axis in axes))


def _product(x, axes):
    """Factor by factor, so that the gradient divides by nothing."""
    result = ref.exact(np.ones(x.shape, x.array.dtype).prod(axes, x.array.dtype, keepdims=True))
    for index in np.ndindex(*[size if axis in axes else 1 for axis, size in enumerate(x.shape)]):
        key = tuple(
            slice(i, i + 1) if axis in axes else slice(None) for axis, i in enumerate(index)
        )
        result = result * ref.moved(x, operator.itemgetter(key))
    return result


REDUCTIONS = {
    "reduce_sum": ("fiu", ref.total),
    "reduce_mean": ("f", _mean),
    "reduce_max": ("fiu", lambda x, axes: ref.extreme(x, axes, largest=True)),
    "reduce_min": ("fiu", lambda x, axes: ref.extreme(x, axes, largest=False)),
    "reduce_any": ("b", lambda x, axes: ref.exact(x.array.any(axes, keepdims=True))),
    "reduce_prod": ("fi", _product),
}


@family(4)
def reduction(p):
    x, keepdims = p.pick(rank=range(1, 6)), p.chance(0.5)
    axes = p.shuffled(range(x.ndim))[: p.randint(1, x.ndim)]
    name = p.choice([name for name, (kinds, _) in REDUCTIONS.items() if x.dtype.kind in kinds])
    if name == "reduce_prod" and math.prod(x.shape[axis] for axis in axes) > 6:
        name = "reduce_sum"

    def reference(x):
        kept = REDUCTIONS[name][1](x, tuple(axes))
        return kept if keepdims else ref.reshape(kept, kept.array.squeeze(tuple(axes)).shape)

    p.emit_with(name, lambda mode, *rest: api(name)(mode, *rest, keepdims), reference, [x], axes)


@family(1)
def argmax(p):
    x = p.pick("fi", rank=range(1, 6), filled=True)
    axis = p.randint(0, x.ndim - 1)
    if not np.isnan(x.array).any():  # where a NaN ranks is undefined
        p.emit_with("argmax", api("argmax"), lambda x: ref.exact(x.array.argmax(axis)), [x], axis)


@family(4)
def matmul(p):
    a, flips = p.pick("f", rank=range(2, 5)), (p.chance(0.3), p.chance(0.3))
    columns = p.size(math.prod(a.shape[:-2]) * max(a.shape[-2:]))
    matrix = (a.shape[-2 if flips[0] else -1], columns)[:: -1 if flips[1] else 1]
    stack = tuple(size if p.chance(0.7) else 1 for size in a.shape[:-2]) if p.chance(0.5) else ()
    p.emit(
        f"matmul {flips}",
        lambda mode, a, b: mode.tf.matmul(a, b, *flips),
        lambda *pair: ref.matmul(*[ref.swap(x) if flip else x for x, flip in zip(pair, flips)]),
        a,
        p.like(stack + matrix, a.dtype),
    )


@family(2)
def softmax(p):
    x = p.pick("f", rank=range(1, 5), filled=True)
    name = p.choice(["softmax", "log_softmax", "sparse_softmax_cross_entropy_with_logits"])
    if name == "softmax":
        p.emit(name, api("nn.softmax"), lambda x: ref.exp(ref.log_softmax(x, -1)), x)
    elif name == "log_softmax":
        p.emit(name, api("nn.log_softmax"), lambda x: ref.log_softmax(x, -1), x)
    else:

        def reference(labels, x):
            picks = np.take_along_axis(ref.places(x), labels.array[..., None], -1)[..., 0]
            return -ref.take(ref.log_softmax(x, -1), picks)

        p.emit(name, api(f"nn.{name}"), reference, p.indices(x.shape[:-1], x.shape[-1]), x)


def _window(p, x, dilations=(1, 1)):
    """A size, strides and a padding that fit the images."""
    padding = p.choice(["SAME", "VALID"])
    room = [3 if padding == "SAME" else (n - 1) // d + 1 for n, d in zip(x.shape[1:], dilations)]
    strides = [p.choice([1, 1, 2, 3]) if max(dilations) == 1 else 1 for _ in range(2)]
    return [p.randint(1, min(most, 3)) for most in room], strides, padding


@family(2)
def convolution(p):
    x, dilations = p.images(), [p.choice([1, 1, 1, 2]) for _ in range(2)]
    size, strides, padding = _window(p, x, dilations)
    p.emit(
        f"conv2d {strides} {padding} {dilations}",
        lambda mode, x, w: mode.tf.nn.conv2d(x, w, strides, padding, dilations=dilations),
        lambda x, w: ref.convolve(x, w, strides, dilations, padding),
        x,
        p.like((*size, x.shape[3], p.size(max(math.prod(x.shape[:3]), x.shape[3])) or 1), x.dtype),
    )


@family(2)
def pooling(p):
    x, name = p.images(), p.choice(["max_pool", "avg_pool"])
    window = p.choice([_window(p, x), ([2, 2], [2, 2], "SAME")])
    p.emit(
        f"{name} {window}",
        lambda mode, x: api(f"nn.{name}2d")(mode, x, *window),
        lambda x: getattr(ref, name)(x, *window),
        x,
    )


@family(5)
def gradient(p):
    """Of a value by one of the leaves that it came from. The value may be a gradient itself."""
    y = p.pick("f")
    sources = p.leaves_behind(y)
    if sources:
        operands = y, p.choice(sources), p.like(y.shape, y.dtype)
        p.emit("gradient", lambda mode, *rest: mode.gradient(*rest), ref.gradient, *operands)


@family(2)
def read(p):
    variable = p.variable_like(p.pick("fi"))
    p.read("read", variable, lambda mode, variable: None, lambda: variable.value)


@family(3)
def assign(p):
    x, name = p.pick("fi"), p.choice(["assign", "assign_add", "assign_sub"])
    variable = p.variable_like(x)
    combine = {"assign": lambda old, x: x, "assign_add": ref.add, "assign_sub": ref.subtract}[name]
    p.read(
        name,
        variable,
        lambda mode, variable, x: getattr(variable, name)(x),
        lambda x: combine(variable.value, x),
        x,
    )


@family(2)
def optimize(p):
    """A step of gradient descent with momentum, on the whole variable or on some of its rows."""
    x = p.pick("f", rank=range(1, 5), filled=True)
    variable, is_sparse = p.variable_like(x), p.chance(0.4)
    rows = p.leaf(np.int32(p.shuffled(range(len(x.array)))[: p.randint(1, len(x.array))]))

    def update(mode, variable, x, rows):
        tf = mode.tf
        slices = tf.IndexedSlices(tf.gather(x, rows), rows, tf.shape(x)) if is_sparse else x
        return mode.optimizer().apply_gradients([(slices, variable)])

    def reference(x, rows):
        chosen = np.isin(np.arange(x.shape[0]), rows.array) | (not is_sparse)
        chosen = chosen.reshape(-1, *[1] * (len(x.shape) - 1))
        velocity = variable.velocity * 0.5 + x
        variable.velocity = ref.where(chosen, velocity, variable.velocity)
        return ref.where(chosen, variable.value - velocity * 0.25, variable.value)

    if x.dtype.itemsize > 2:
        p.read(f"momentum sparse={is_sparse}", variable, update, reference, x, rows)


def _blend(tanh):
    return lambda x, y: tanh(x * y) + x


@family(1)
def call(p):
    x = p.pick("f")
    p.emit(
        "function",
        lambda mode, x, y: mode.tf.function(_blend(mode.tf.tanh), autograph=False)(x, y),
        _blend(ref.tanh),
        x,
        p.like(p.broadcastable(x.shape), x.dtype),
    )


@family(2)
def branch(p):
    x, condition = p.pick("f"), p.like((), np.dtype(bool))

    def run(mode, condition, x, y):
        return mode.tf.cond(condition, lambda: _blend(mode.tf.tanh)(x, y), lambda: x * x)

    def reference(condition, x, y):
        return _blend(ref.tanh)(x, y) if condition.array else x * x + ref.on_no_path(y, x)

    p.emit("cond", run, reference, condition, x, p.like(x.shape, x.dtype))


@family(2)
def loop(p):
    x, turns = p.pick("f"), p.leaf(np.array(p.randint(0, 3), np.int32))

    def run(mode, turns, x, y):
        def body(turn, x):
            return turn + 1, _blend(mode.tf.tanh)(x, y)

        return mode.tf.identity(mode.tf.while_loop(lambda turn, _: turn < turns, body, (0, x))[1])

    def reference(turns, x, y):
        for _ in range(turns.array):
            x = _blend(ref.tanh)(x, y)
        return x + ref.on_no_path(y, x)

    p.emit("while_loop", run, reference, turns, x, p.like(x.shape, x.dtype))


@family(1)
def count_in_a_loop(p):
    """The loop's body reads and changes a variable."""
    x, turns = p.pick("fi"), p.leaf(np.array(p.randint(0, 3), np.int32))
    variable = p.variable_like(x)

    def change(mode, variable, turns, x):
        def body(turn):
            with mode.tf.control_dependencies([variable.assign_add(x)]):
                return (turn + 1,)

        return mode.tf.nest.flatten(mode.tf.while_loop(lambda turn: turn < turns, body, (0,)))[0]

    def reference(turns, x):
        return sum([x] * turns.array.item(), variable.value)

    p.read("loop of assign_add", variable, change, reference, turns, x)
