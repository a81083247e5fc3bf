"""What Keras knows about a tensor besides its values: its mask, and the logits that it came from.

A note is itself a tensor, kept beside the one that it is about for as long as that one lives.
"""

import weakref
from collections.abc import Callable
from typing import Any

from ..base import nest
from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops.operators import attach

changes = 0  # counts the changes to any model's layers or frozenness, after which traces are stale


class Notes(dict[int, tuple[weakref.ref[Any], Callable[[], Any]]]):
    """A note for each of some tensors, which cannot be keys themselves."""

    def write(self, tensor: Tensor, note: Tensor) -> None:
        key = id(tensor)
        # A symbolic note is kept by its graph. Holding it here would keep that graph for ever.
        held = weakref.ref(note) if note.array is None else lambda: note
        self[key] = weakref.ref(tensor, lambda _: self.pop(key, None)), held

    def read(self, tensor: Any) -> Any:
        entry = self.get(id(tensor))
        return entry and entry[1]()


masks = Notes()
logits = {"softmax": Notes(), "sigmoid": Notes()}


def mask_of(tensor: Any) -> Tensor | None:
    """Which steps of a padded sequence count."""
    return masks.read(tensor)


attach(Tensor, "_keras_mask", property(mask_of))  # where programs look


def attach_masks(tensors: Any, given: Any) -> None:
    """Give the first tensors of a nest the masks in another. None leaves a tensor as it is."""
    if given is not None:
        for tensor, mask in zip(nest.flatten(tensors), nest.flatten(given)):
            if mask is not None and isinstance(tensor, Tensor):
                masks.write(tensor, as_tensor(mask))


def logits_of(tensor: Any, activation: str) -> Tensor | None:
    """What "softmax" or "sigmoid" made this tensor from. A loss is more exact on that."""
    return logits[activation].read(tensor)


def note_change() -> None:
    global changes
    changes += 1
