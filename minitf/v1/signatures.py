"""Many functions changed only their keywords, or the order of their arguments, between the eras."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from inspect import Parameter
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# An old keyword, and what 2.x may call it.
OLD_KEYWORDS = {
    "batch_dim": "batch_axis",
    "box_ind": "box_indices",
    "dilation_rate": "dilations",
    "dim": "axis",
    "dimension": "axis",
    "filter": "filters",
    "fn1": "true_fn",
    "fn2": "false_fn",
    "input_tensor": "input",
    "keep_dims": "keepdims",
    "ksizes": "sizes",
    "output_dtype": "dtype",
    "preferred_dtype": "dtype_hint",
    "rate": "dilations",
    "reduction_indices": "axis",
    "seq_dim": "seq_axis",
    "squeeze_dims": "axis",
    "targets": "labels",
    "tensor": "input",
    "value": "input",
}
# These chose among ways to reach the same result.
HINTS = {"optimize", "partition_strategy", "use_cudnn_on_gpu", "validate_indices"}

_SAMPLED = """weights biases labels inputs num_sampled num_classes num_true sampled_values
    remove_accidental_hits partition_strategy name"""
_CONVOLUTION = "input filters {} padding use_cudnn_on_gpu data_format"

# The 1.x order of arguments, where 2.x has another.
OLD_ORDER = {
    path: order.split()
    for paths, order in {
        "argmax argmin math.argmax math.argmin": "input axis name dimension output_type",
        "boolean_mask": "tensor mask name axis",
        "convert_to_tensor": "value dtype name dtype_hint",
        "gather": "params indices validate_indices name axis batch_dims",
        "gather_nd": "params indices name batch_dims",
        "math.confusion_matrix": "labels predictions num_classes dtype name weights",
        "math.in_top_k nn.in_top_k": "predictions targets k name",
        "nn.conv1d": _CONVOLUTION.format("stride") + " name",
        "nn.conv2d": _CONVOLUTION.format("strides") + " dilations name",
        "nn.conv2d_transpose": "input filters output_shape strides padding data_format name",
        "nn.convolution": "input filters padding strides dilations name data_format",
        "nn.crelu": "features name axis",
        "nn.depthwise_conv2d": "input filter strides padding dilations name data_format",
        "nn.embedding_lookup": "params ids partition_strategy name validate_indices max_norm",
        "nn.moments": "x axes shift name keepdims",
        "nn.nce_loss nn.sampled_softmax_loss": _SAMPLED,
        "nn.separable_conv2d": "input depthwise_filter pointwise_filter strides padding dilations",
        "pad": "tensor paddings mode name constant_values",
        "random.poisson": "lam shape dtype seed name",
        "random.multinomial": "logits num_samples seed name dtype",
        "shape size": "input name out_type",
        "transpose": "a perm name conjugate",
    }.items()
    for path in paths.split()
}

# What a node is called when the program does not say, where that is not its op's name.
DEFAULT_NAMES = {
    "divide": "truediv",
    "random.normal": "random_normal",
    "random.truncated_normal": "truncated_normal",
    "random.uniform": "random_uniform",
    "transpose": "transpose",
}


def arranged(order: Sequence[str], parameters: Iterable[Parameter]) -> inspect.Signature:
    """A signature that takes the names in `order` by position, and the others by keyword."""
    rest = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    listed: list[Parameter] = []
    for name in order:
        found = rest.pop(name, Parameter(name, Parameter.KEYWORD_ONLY, default=None))
        if found.default is found.empty and listed and listed[-1].default is not found.empty:
            found = found.replace(default=None)
        listed.append(found.replace(kind=Parameter.POSITIONAL_OR_KEYWORD))
    return inspect.Signature(listed + [p.replace(kind=p.KEYWORD_ONLY) for p in rest.values()])


def parameters_of(*functions: Callable[..., Any]) -> list[Parameter]:
    """All their parameters. Of two with one name, the earlier function's is kept."""
    found: dict[str, Parameter] = {}
    for function in functions:
        for name, parameter in inspect.signature(function).parameters.items():
            found.setdefault(name, parameter)
    return list(found.values())


def forwards_to(target: Callable[..., Any], skip: int = 0) -> Callable[[F], F]:
    """For a function that hands its `*args` and `**kwargs` on: help shows what they may be.

    The first `skip` parameters of `target` are ones that the function fills in itself.
    """

    def decorate(function: F) -> F:
        own, more = parameters_of(function), parameters_of(target)[skip:]
        takes_more = any(p.kind is p.VAR_POSITIONAL for p in own)
        by_position = own + more if takes_more else own
        order = dict.fromkeys(p.name for p in by_position if p.kind is p.POSITIONAL_OR_KEYWORD)
        vars(function)["__signature__"] = arranged(list(order), more + own)
        return function

    return decorate


def with_old_signature(function: Callable[..., Any], path: str) -> Callable[..., Any]:
    """The function at `tf.<path>`, taking its arguments as it did in 1.x."""
    parameters = inspect.signature(function).parameters
    renames = {o: n for o, n in OLD_KEYWORDS.items() if o not in parameters and n in parameters}
    order, unwanted = OLD_ORDER.get(path), HINTS - parameters.keys()
    default_name = DEFAULT_NAMES.get(path)

    @functools.wraps(function)
    def adapted(*args: Any, **kwargs: Any) -> Any:
        if order is not None:
            if len(args) > len(order):
                raise TypeError(f"tf.{path} takes only {', '.join(order)} by position")
            args, kwargs = (), dict(**dict(zip(order, args)), **kwargs)
        for hint in unwanted.intersection(kwargs):
            del kwargs[hint]
        for old in renames.keys() & kwargs.keys():
            if (value := kwargs.pop(old)) is not None:
                if kwargs.get(renames[old]) is not None:
                    raise ValueError(f"Cannot specify both '{renames[old]}' and '{old}'")
                kwargs[renames[old]] = value
        if default_name and len(args) <= list(parameters).index("name"):
            kwargs["name"] = kwargs.get("name") or default_name
        return function(*args, **kwargs)

    if order is not None:
        vars(adapted)["__signature__"] = arranged(order, parameters.values())
    return adapted


def predictions_first(function: Callable[..., Any]) -> Callable[..., Any]:
    """contrib's order for a function that begins with the labels and the predictions."""
    labels, predictions, *rest = inspect.signature(function).parameters

    @functools.wraps(function)
    def swapped(*args: Any, **kwargs: Any) -> Any:
        if len(args) > 3:  # after the weights, contrib's order has nothing in common with it
            raise TypeError(f"{function.__name__} takes only three arguments by position")
        return function(**dict(zip([predictions, labels, *rest], args)), **kwargs)

    order = [predictions, labels, *rest[:1]]
    vars(swapped)["__signature__"] = arranged(order, parameters_of(function))
    return swapped
