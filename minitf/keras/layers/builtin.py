"""The built-in layers declare their arguments as annotated class attributes.

That one list gives a layer its constructor, its attributes and its config.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import minitf as tf

from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops.autograph import converted
from ...ops.joining import size_along
from .. import activations, config, constraints, initializers, masking, regularizers
from ..calling import form_of
from ..layer import Layer
from ..serialization import LAYERS, custom_object_scope, resolve, serialize
from .adapting import is_ragged, is_sparse

# An argument whose name ends so is given as a name, a config or an object, and kept as the object.
_READERS: dict[str, Callable[[Any], Any]] = {
    "activation": activations.get,
    "initializer": initializers.get,
    "regularizer": regularizers.get,
    "constraint": constraints.get,
    "format": lambda value: config.one_of(
        value or config.image_data_format(), config.DATA_FORMATS, "data_format"
    ),
}
# These choose among implementations with the same results, or qualify an option that is off.
_HINTS = {"implementation", "use_cudnn", "fused", "synchronized", "renorm_momentum", "lora_alpha"}
# Features that minitf lacks, with the value that turns each off.
_LACKING = {
    "lora_rank": None,
    "quantization_config": None,
    "renorm": False,
    "renorm_clipping": None,
    "virtual_batch_size": None,
    "rms_scaling": False,
    "sparse": False,
    "ragged": False,
    "optional": False,
    "flash_attention": None,
    "sliding_window": None,
    "use_gate": False,
    "groups": 1,
    "encoding": "utf-8",
    "adjustment": None,
    "vocabulary_dtype": "int64",
    "bounding_box_format": None,
}


# Keras's order for the arguments that are named after a weight, which also take seeds in it.
_OPTIONS = "initializer", "regularizer", "constraint"
_WEIGHTS = "kernel", "depthwise", "pointwise", "recurrent", "bias"
_WEIGHT_OPTIONS = [f"{weight}_{option}" for option in _OPTIONS for weight in _WEIGHTS]


@functools.cache
def _signature(kind: type) -> inspect.Signature:
    """A class's own arguments come first, and then those of its bases.

    As in Keras, `use_bias` is followed by the initializers. Any after those go by keyword, as do
    those after `_last_by_position`, where Keras has an argument that minitf lacks.
    """
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    declared = {n: t for base in reversed(ours) for n, t in inspect.get_annotations(base).items()}
    names = list(dict.fromkeys(name for base in ours for name in inspect.get_annotations(base)))
    names = [name for name in names if name[0] != "_" and "ClassVar" not in str(declared[name])]
    by_position = len(names)
    if "use_bias" in names:
        options = [name for name in _WEIGHT_OPTIONS if name in names]
        names = [name for name in names if name not in options]
        place = names.index("use_bias") + 1
        names[place:place] = options
        by_position = place + sum(name.endswith("initializer") for name in options)
    if (last := getattr(kind, "_last_by_position", None)) in names:
        by_position = names.index(last) + 1
    Parameter = inspect.Parameter
    return inspect.Signature(
        [
            Parameter(
                name,
                Parameter.POSITIONAL_OR_KEYWORD if place < by_position else Parameter.KEYWORD_ONLY,
                default=next((vars(b)[name] for b in ours if name in vars(b)), Parameter.empty),
            )
            for place, name in enumerate(names)
        ]
        + [Parameter("kwargs", Parameter.VAR_KEYWORD)]
    )


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


def _show_arguments(kind: Any) -> None:
    """Give a class a constructor whose signature is the declared arguments, for help to show."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super(kind, self).__init__(*args, **kwargs)

    constructor = kind.__init__ = vars(kind).get("__init__", __init__)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    constructor.__signature__ = inspect.Signature([first, *_signature(kind).parameters.values()])
    constructor.__qualname__ = f"{kind.__name__}.__init__"


def arguments_of(kind: type) -> list[str]:
    return list(_signature(kind).parameters)[:-1]


def layer_from(config: Any, custom_objects: Any = None) -> Any:
    """The layer that a serialized form describes. A layer is returned as it is."""
    with custom_object_scope(custom_objects):
        return resolve(config, LAYERS, "layer") if isinstance(config, dict) else config


class Builtin(Layer):
    _casts_integers = True
    _takes_ragged = _takes_sparse = False  # whether `call` itself handles such tensors
    _old_names: ClassVar[dict[str, str]] = {}  # earlier names of some arguments
    _stored_as: ClassVar[dict[str, str]] = {}  # the attributes for arguments whose names are taken

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if _is_ours(cls):
            _show_arguments(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs = {self._old_names.get(name, name): value for name, value in kwargs.items()}
        kind: type = type(self)
        try:
            bound = _signature(kind).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        bound.apply_defaults()
        others = bound.arguments.pop("kwargs")
        for name in others.keys() & (_HINTS | _LACKING.keys()):
            value = others.pop(name)
            value = tuple(value) if isinstance(value, list) else value
            if name in _LACKING and value not in (None, _LACKING[name]):
                raise NotImplementedError(f"minitf's {type(self).__name__} has no {name}={value}")
        super().__init__(**others)
        self._keep(bound.arguments)
        self.setup()

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            read = _READERS.get(name.rpartition("_")[2])
            setattr(self, self._stored_as.get(name, name), read(value) if read else value)

    def _reseed(self) -> None:
        """Have a copy take new seeds for whatever was given none."""
        for name in arguments_of(type(self)):
            if name.endswith("initializer"):
                initializers.reseed(getattr(self, name))

    def _prepare_and_run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if args and not self._takes_ragged and is_ragged(args[0]):
            return self._run_padded(args, kwargs)
        if args and not self._takes_sparse and is_sparse(args[0]):
            args = (tf.sparse.to_dense(tf.sparse.reorder(args[0])), *args[1:])
        return super()._prepare_and_run(args, kwargs)

    def _run_padded(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Ragged rows are padded and masked. An output that keeps their steps is ragged again."""
        rows, takes_mask = args[0], form_of(self.call).mask is not None
        if not (self.supports_masking or takes_mask) or rows.ragged_rank > 1:
            raise TypeError(
                f"Layer {self.name!r} cannot take this ragged tensor: pad it with its to_tensor()"
            )
        padded, lengths = rows.to_tensor(), rows.row_lengths()
        masking.attach_masks(padded, tf.sequence_mask(lengths, size_along(padded, 1)))

        def restored(y: Any) -> Any:
            if masking.mask_of(y) is None:
                return y
            if getattr(self, "go_backwards", False):  # its padding comes first
                ends = tf.reverse_sequence(y[:, ::-1], lengths, 1)
                return tf.RaggedTensor.from_tensor(ends, lengths)
            return tf.RaggedTensor.from_tensor(y, lengths)

        outputs = super()._prepare_and_run((padded, *args[1:]), kwargs)
        return tf.nest.map_structure(restored, outputs)

    def _activated(self, x: Tensor) -> Tensor:
        return converted(self.activation)(x)  # type: ignore[attr-defined]

    def setup(self) -> None:
        """Check and normalise the arguments."""

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        settings = super().get_config()
        for name in arguments_of(type(self)):
            write = activations.serialize if name.endswith("activation") else serialize
            settings[name] = write(getattr(self, self._stored_as.get(name, name)), keep_custom=True)
        if self.activity_regularizer is not None:
            settings["activity_regularizer"] = serialize(self.activity_regularizer, True)
        return settings

    def add_declared_weight(
        self, name: str, shape: Any, family: str | None = None, **special: Any
    ) -> Variable:
        """A weight with the initializer, regularizer and constraint that are named after it."""
        options = {option: getattr(self, f"{family or name}_{option}", None) for option in _OPTIONS}
        return self.add_weight(name, shape, **options | special)

    def require_positive(self, *names: str) -> None:
        """Check that these arguments are whole numbers above 0."""
        for name in names:
            value = getattr(self, name)
            if not hasattr(value, "__float__") and not hasattr(value, "__index__"):
                raise ValueError(f"{type(self).__name__}: {name} must be a number, not {value!r}")
            if int(value) < 1 or int(value) != value:
                raise ValueError(
                    f"{type(self).__name__}: {name} must be a positive integer, not {value!r}"
                )
            setattr(self, name, int(value))


class Biased(Builtin):
    """A layer that ends by adding a bias and applying an activation."""

    activation: Any = None
    use_bias: bool = True
    bias_initializer: Any = "zeros"
    bias_regularizer: Any = None
    bias_constraint: Any = None

    def add_bias(self, size: int) -> None:
        """Make the bias, if the layer uses one."""
        self.bias = self.add_declared_weight("bias", [size]) if self.use_bias else None

    def biased(self, y: Tensor) -> Tensor:
        """`y` plus the bias, if there is one."""
        return y if self.bias is None else y + self.bias


class WithKernel(Builtin):
    kernel_initializer: Any = "glorot_uniform"
    kernel_regularizer: Any = None
    kernel_constraint: Any = None


def sizes(value: Any, count: int, what: str, least: int = 1) -> tuple[int, ...]:
    """One integer for each of `count` axes, from one for them all or from a list."""
    listed = tuple(value) if hasattr(value, "__iter__") else (value,) * count
    if len(listed) != count or not all(hasattr(n, "__index__") and n >= least for n in listed):
        raise ValueError(
            f"{what} must be one or {count} integers of {least} or more, not {value!r}"
        )
    return tuple(map(int, listed))
