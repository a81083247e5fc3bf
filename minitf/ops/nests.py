"""Flat lists from the nests that loops and datasets are described by."""

from collections.abc import Iterable
from typing import Any

from ..base import nest


def unique(values: Iterable[Any]) -> tuple[Any, ...]:
    """Each object once, by identity: `==` on tensors compares values."""
    return tuple({id(x): x for x in values}.values())


def leaves_like(structure: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where the structure has leaves, whatever they are."""
    if not nest.is_nested(structure):
        return [value]
    is_dict = isinstance(structure, dict)
    if (
        not nest.is_nested(value)
        or len(value) != len(structure)
        or isinstance(value, dict) != is_dict
    ):
        raise TypeError(f"{value!r:.80} does not have the structure of {structure}")
    keys = nest.flatten({key: [key] for key in structure}) if is_dict else range(len(structure))
    return [leaf for key in keys for leaf in leaves_like(structure[key], value[key])]
