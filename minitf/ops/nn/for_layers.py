"""The two ops that exist for Keras's layers alone."""

from ...compiler.ir import Op
from ...core.apply import apply
from ...core.tensor import Tensor
from ...kernels.copy import copy
from ...kernels.runtime.calls import Buffer, Call
from ..gathering import checked

# It stands for a whole layer in a functional model, whose graph never runs.
LAYER_CALL = Op("LayerCall", lambda *inputs, call: call.specs)


def _lower(out: Buffer, words: Buffer, count: int, layer: str) -> list[Call]:
    name = repr(layer).replace("{", "{{{{").replace("}", "}}}}")  # it is formatted twice
    complaint = f"layer {name} has input_dim={{}}, so it has no row for the index {{{{}}}}"
    return checked(words, count, complaint) + copy(out, words)


CHECK_WORDS = Op("CheckWords", lambda words, **attrs: words, lower=_lower)


def checked_words(words: Tensor, count: int, layer: str) -> Tensor:
    """The words, which must be from 0 up to `count`.

    Gather checks its indices too, but in a compiled step it could not say which layer it is for.
    """
    return apply(CHECK_WORDS, words, count=count, layer=layer)
