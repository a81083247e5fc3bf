"""A layer is a function with weights, which it makes when it first sees the shape of its input.

A subclass writes `build` and `call`. `__call__` does the rest: it converts and checks the inputs,
builds, hands `training` and masks down, and collects losses.
"""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any, Self

import minitf as tf

from ..base import nest
from ..base.errors import InvalidArgumentError, OperatorNotAllowedInGraphError
from ..compiler.ir import Spec
from ..core.apply import graph_of
from ..core.context import context, without_our_frames
from ..core.tensor import Tensor
from ..ops.autograph import converted
from . import config, masking, regularizers
from .calling import (
    Form,
    as_inputs,
    as_shapes,
    caller,
    check_inputs,
    form_of,
    is_current,
    is_sketching,
    shapes_of,
    weight_scope,
)
from .metrics.base import Mean, sources
from .serialization import snake_case
from .symbolic import SKETCH, Call, is_symbolic, stand_in, tensor_leaves
from .weights import WeightOwner

_turns = itertools.count(1)


def _remembering(build: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(build)
    def remembering(self: Layer, *args: Any, **kwargs: Any) -> Any:
        with weight_scope():
            result = build(self, *args, **kwargs)
        if self._record.input_shapes is None:
            self._record.input_shapes = as_shapes(next(iter((*args, *kwargs.values())), None))
        self.built = True
        return result

    return remembering


class Layer(WeightOwner):
    """A function with weights. A subclass makes them in `build` and computes in `call`.

    >>> class Scale(tf.keras.layers.Layer):
    ...     def build(self, input_shape):
    ...         self.factor = self.add_weight(shape=input_shape[-1:], initializer="ones")
    ...
    ...     def call(self, x):
    ...         return 2 * self.factor * x
    >>> Scale()(tf.constant([[1.0, 2.0]])).numpy().tolist()
    [[2.0, 4.0]]
    """

    supports_masking = False
    input_spec: Any = None
    activity_regularizer: Any = None
    autocast = True  # whether floats of another width are cast to the layer's dtype
    _casts_integers = False  # ...and integers too
    _builds_from_one_shape = True  # in Keras, which is then told that shape in a file

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "build" in vars(cls):
            cls.build = _remembering(cls.build)  # type: ignore[method-assign]

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        *,
        activity_regularizer: Any = None,
        autocast: bool = True,
        dynamic: bool = False,
        weights: Any = None,
        input_shape: Any = None,
        input_dim: int | None = None,
        batch_size: int | None = None,
        batch_input_shape: Any = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise ValueError(
                f"Unrecognized keyword arguments passed to {type(self).__name__}: {unknown}"
            )
        record = self._record
        record.name = name or config.numbered(snake_case(type(self).__name__))
        record.trainable, record.first_weights = trainable, weights
        record.dtype, record.is_dynamic = config.dtype_of(dtype), dynamic
        self.autocast = self.autocast and autocast
        self.activity_regularizer = regularizers.get(activity_regularizer)
        input_shape = input_dim if input_shape is None else input_shape
        if batch_input_shape is not None:
            record.declared_shape = tf.TensorShape(batch_input_shape).sizes
        elif input_shape is not None:
            record.declared_shape = (batch_size, *tf.TensorShape(input_shape).sizes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}, built={self.built}>"

    # Calling

    def build(self, input_shape: Any) -> None:
        """Make the weights, with `add_weight`. The first call does this, given its input's
        shape."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. It may also take `training` and `mask`, which are handed down to
        it."""
        raise NotImplementedError(f"{type(self).__name__} must define call(self, inputs)")

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """The mask of the outputs, given that of the inputs: True for the steps that count."""
        return mask if self.supports_masking else None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Build the layer if need be, and run `call`."""
        if (
            len(args) == 1
            and type(args[0]) is Tensor
            and args[0].spec is self._record.familiar
            and context.graph is None
            and (not kwargs or kwargs.keys() == {"training"})
        ):
            return self._run(args, kwargs)
        form = self._record.form = form_of(self.call)
        if not args and form.first in kwargs:
            args = (kwargs.pop(form.first),)
        leaves = nest.flatten([args, kwargs], expand_composites=True)
        if is_sketching():
            return self._sketch(args, kwargs)
        if any(map(is_symbolic, leaves)):
            call = Call(self, args, kwargs, self._sketch)
            self._record.calls.append(call)
            return call.returned
        if context.graph is not None and (context.graph.is_function or caller.is_inside):
            return self._prepare_and_run(args, kwargs)
        # A layer joins a session's graph only if its inputs belong to one.
        try:
            with context.using(graph=graph_of(leaves)):
                return self._prepare_and_run(args, kwargs)
        except InvalidArgumentError as error:
            raise without_our_frames(error) from error.__cause__

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        """TensorFlow 1's spelling of calling the layer."""
        return self(*args, **kwargs)

    def _sketch(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Symbolic outputs. A layer that needs values may have a rule that gives their shapes."""
        has_rule = bool(args) and type(self).compute_output_shape is not Layer.compute_output_shape
        if not (has_rule and self._record.is_dynamic):
            try:
                return self._prepare_and_run(args, kwargs)
            except (OperatorNotAllowedInGraphError, AttributeError):  # the latter is .numpy()'s
                if not has_rule:
                    raise
        shapes, dtype = shapes_of(args[0]), self._record.dtype
        if not self.built:
            self._build_for(shapes)
        shapes = as_shapes(self.compute_output_shape(shapes))
        return nest.map_structure(lambda shape: stand_in(Spec(dtype, shape.sizes)), shapes)

    def _prepare(self, inputs: Any) -> Any:
        dtype = self._record.dtype
        floats = dtype if self.autocast and dtype.is_floating else None
        return as_inputs(inputs, floats, self._casts_integers)

    def _prepare_and_run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        record, given = self._record, args[0] if args else None
        inputs = self._prepare(given)
        check_inputs(self.name, self.input_spec, inputs)
        if not self.built:
            self._build_for(shapes_of(inputs))
        if inputs is not given:
            masking.attach_masks(inputs, masking.mask_of(given))
        record.makes_mask = type(self).compute_mask is not Layer.compute_mask
        outputs = self._run((inputs, *args[1:]) if args else (), kwargs)
        if record.input_specs is None:
            record.input_specs = nest.map_structure(lambda x: getattr(x, "spec", x), inputs)
            record.output_shapes = shapes_of(outputs)
        if inputs is given and type(given) is Tensor:
            record.familiar = given.spec
        return outputs

    def _build_for(self, input_shapes: Any) -> None:
        record, outer, caller.building = self._record, caller.building, self
        try:
            takes_shape = bool(inspect.signature(self.build).parameters)
            self.build(*[input_shapes] * takes_shape)
        finally:
            caller.building = outer
        self.built, record.input_shapes = True, input_shapes
        if record.first_weights is not None:
            self.set_weights(record.first_weights)
            record.first_weights = None

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        record = self._record
        form, inherited, is_inside = record.form, caller.training, caller.is_inside
        if not is_inside:
            caller.turn = next(_turns)
        if record.turn != caller.turn:
            record.turn, record.losses = caller.turn, ()
        training = self._resolve_training(form, args, kwargs, inherited)
        mask = self._resolve_mask(form, args, kwargs) if masking.masks or "mask" in kwargs else None
        caller.training, caller.is_inside = training, True
        # Masks, losses and the inherited flag would not cross the edge of a tf.function.
        is_inlined = form.uncompiled and (context.graph or context.tapes or training is True)
        call = form.uncompiled if form.uncompiled and is_inlined else self.call
        try:
            outputs = (call if context.graph is None else converted(call))(*args, **kwargs)
        except InvalidArgumentError as error:
            if str(error).startswith(("In layer ", "Input ")):
                raise
            named = type(error)(f"In layer {self.name!r} ({type(self).__name__}): {error}")
            raise without_our_frames(named.with_traceback(error.__traceback__)) from None
        finally:
            caller.training, caller.is_inside = inherited, is_inside
        if self.activity_regularizer is not None:
            for y in tensor_leaves(outputs):
                rows = tf.cast(tf.shape(y)[0], y.dtype) if y.ndim else 1
                record.losses += (converted(self.activity_regularizer)(y) / rows,)
        if mask is not None or (record.makes_mask and args):
            mask = nest.map_structure(lambda _: None, args[0]) if mask is None else mask
            masking.attach_masks(outputs, converted(self.compute_mask)(args[0], mask))
        return outputs

    @staticmethod
    def _resolve_training(
        form: Form, args: tuple[Any, ...], kwargs: dict[str, Any], inherited: Any
    ) -> Any:
        """Put `training` among the keywords, or take it out, as `call` wants. Returns its value."""
        if form.training is not None and form.training < len(args):
            return inherited if args[form.training] is None else args[form.training]
        is_passed = form.training is not None or (form.takes_any_keyword and "training" in kwargs)
        training = kwargs.pop("training", None)
        if training is None:
            training = form.training_default or None if inherited is None else inherited
        if is_passed:
            kwargs["training"] = config.learning_phase() if training is None else training
        return training

    @staticmethod
    def _resolve_mask(form: Form, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if form.mask is not None and form.mask < len(args):
            return args[form.mask]
        mask = kwargs.get("mask")
        if mask is None and args:
            mask = nest.map_structure(masking.mask_of, args[0])
            mask = mask if tensor_leaves(mask) else None
        if form.mask is not None and mask is not None:
            kwargs["mask"] = mask
        return mask

    # Losses and updates

    def add_loss(self, loss: Any, inputs: Any = None) -> None:
        """A tensor counts until the next call. A function counts always, and is called anew.

        Keras 2 was told which `inputs` the loss depends on.
        """
        for term in nest.flatten(loss):
            if callable(term):
                self._record.lasting_losses.append(term)
            else:
                self._record.losses += (tf.convert_to_tensor(term),)

    @property
    def losses(self) -> list[Tensor]:
        """The extra losses of this layer and those within it: regularizers, and the latest
        call's `add_loss`."""
        layers, turn = self._flatten_layers(), self._record.turn
        records = [layer._record for layer in layers]
        added = [x for record in records if record.turn >= turn for x in record.losses]
        lasting = [converted(term)() for record in records for term in record.lasting_losses]
        penalties = [
            converted(weight.regularizer)(weight)
            for layer in layers
            for weight in layer._own_weights
            if weight.regularizer is not None and weight.trainable
        ]
        return [*filter(is_current, added), *lasting, *penalties]

    def add_metric(
        self, value: Any, aggregation: str | None = None, name: str | None = None
    ) -> None:
        """Keras 2's way for `call` to have the mean of a value logged under `name`. The result
        of calling a metric needs no name: that metric is logged."""
        config.one_of(aggregation, ("mean", None), "aggregation")
        added = vars(self).setdefault("added_metrics", {})
        if (metric := sources.get(id(value))) is not None:
            added.setdefault(metric.name, metric)
            return
        if name is None:
            raise ValueError(
                f"add_metric needs a name, in layer {self.name!r}, unless it is given the result "
                "of calling a metric"
            )
        if name not in added:
            added[name] = Mean(name)
        if not is_sketching():
            added[name].update_state(value)

    def add_update(self, update: Any) -> None:
        """An assignment happens by itself, except in a session's graph, which must fetch it."""
        update = update() if callable(update) else update
        if context.graph is not None and not context.graph.is_function:
            self._record.updates.append(update)
            context.graph.add_to_collection("update_ops", update)

    @property
    def updates(self) -> list[Any]:
        """The assignments that a 1.x session must fetch, such as those of batch statistics."""
        return [update for layer in self._flatten_layers() for update in layer._record.updates]

    def reset_states(self) -> None:
        """Set the state of every stateful recurrent layer within this one to zero."""
        for layer in self._sublayers():
            layer.reset_states()

    def reset_state(self) -> None:
        """Keras 3's spelling of `reset_states`."""
        self.reset_states()

    # Shapes

    def _symbolic_calls(self) -> list[Call]:
        record = self._record
        if not record.calls and (model := record.sequential and record.sequential()):
            model._symbolic_network()
        return record.calls

    def _symbolic_call(self, index: int) -> Call:
        if not self._symbolic_calls():
            raise AttributeError(
                f"Layer {self.name!r} has not been called on a keras.Input, so it has no "
                "defined input or output"
            )
        return self._record.calls[index]

    def get_input_at(self, node_index: int) -> Any:
        """The symbolic input of the layer's call with this number."""
        specs = self._record.input_specs
        if isinstance(specs, Spec) and specs.shape and not self._symbolic_calls():
            return stand_in(Spec(specs.dtype, (None, *specs.shape[1:])))  # it has only met data
        call = self._symbolic_call(node_index)
        return call.args[0] if call.args else call.returned

    def get_output_at(self, node_index: int) -> Any:
        """The symbolic output of the layer's call with this number."""
        return self._symbolic_call(node_index).returned

    @property
    def input(self) -> Any:
        """The symbolic input of the layer's first call."""
        return self.get_input_at(0)

    @property
    def output(self) -> Any:
        """The symbolic output of the layer's first call, from which a model can be made."""
        return self.get_output_at(0)

    @property
    def input_shape(self) -> Any:
        """The shape of `input`, with None for the batch."""
        return nest.map_structure(lambda x: x.spec.shape, self.input)

    @property
    def output_shape(self) -> Any:
        """The shape of `output`, with None for the batch."""
        return nest.map_structure(lambda x: x.spec.shape, self.output)

    def _try_on(self, input_shape: Any) -> Any:
        """Its outputs for symbolic inputs of these shapes."""
        dtype = self._record.dtype
        inputs = nest.map_structure(
            lambda x: stand_in(Spec(dtype, x.sizes)), as_shapes(input_shape)
        )
        with context.using(graph=SKETCH, tapes=()):
            return self(inputs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shape of the outputs for inputs of this shape. It builds the layer."""
        return shapes_of(self._try_on(input_shape))

    # Configs

    def get_config(self) -> dict[str, Any]:
        """Enough to make the layer again. Unless a subclass says, its constructor's arguments."""
        shared = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype}
        if type(self).get_config is not Layer.get_config:
            return shared
        return self._constructor_arguments(shared)

    def _constructor_arguments(self, shared: dict[str, Any]) -> dict[str, Any]:
        args, kwargs = self._record.arguments
        parameters = list(inspect.signature(type(self).__init__).parameters.values())[1:]
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            shared = {p.name: shared[p.name] for p in parameters if p.name in shared}
        return dict(zip((p.name for p in parameters), args)) | kwargs | shared

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A new layer, with new weights, from what `get_config` gave."""
        return cls(**config)
