"""`tf.nest`: structures of lists, tuples and mappings, and the leaves in them."""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class Composite:
    """A value that is made of tensors, such as a sparse tensor or a TensorArray.

    It is a leaf, unless `expand_composites` asks for the tensors. That is how it passes into and
    out of traces, branches, loops and datasets. Its spec is a Composite too, of TensorSpecs.
    """

    __slots__ = ()

    def _components(self) -> Any:
        """A nest of its tensors."""
        raise NotImplementedError

    def _with_components(self, components: Any) -> Any:
        """The same kind of value around other tensors. A spec gives the value that it describes."""
        raise NotImplementedError

    def _static(self) -> object:
        """All of it that is no tensor, and so is built into a trace. Its spec gives the same."""
        return type(self)

    def _type_spec(self) -> Composite:
        """What a function is traced for. It may leave sizes open that differ from call to call."""
        return self

    def _accepts(self, other: object) -> bool:
        """Whether the other may be given where this is declared, if their tensors fit."""
        return isinstance(other, Composite) and other._static() == self._static()

    def _apply(self, op: Any, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
        """Called in place of an op that is given this value."""
        raise TypeError(f"{op} takes tensors, not a {type(self).__name__}")


LEAF, SEQUENCE, MAPPING, COMPOSITE = range(4)


def _classify(kind: type) -> int:
    if issubclass(kind, Composite):
        return COMPOSITE
    if issubclass(kind, Mapping):
        return MAPPING
    return SEQUENCE if issubclass(kind, list | tuple | deque) else LEAF


# Asking the abstract class Mapping about every leaf would be slow.
_form_of: Callable[[type], int] = functools.lru_cache(512)(_classify)


def is_nested(seq: object) -> bool:
    """Whether it is a list, a tuple, a deque or a mapping."""
    return _form_of(type(seq)) in (SEQUENCE, MAPPING)


def sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """Sorted, so that equal dicts flatten alike whatever order they were filled in."""
    try:
        return sorted(mapping)
    except TypeError:
        return list(mapping)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves of a structure, in order. A mapping's go by their sorted keys."""
    form = _form_of(type(structure))
    if form == MAPPING:
        structure = [structure[key] for key in sorted_keys(structure)]
    elif form == COMPOSITE and expand_composites:
        structure = [structure._components()]
    elif form != SEQUENCE:
        return [structure]
    return [leaf for part in structure for leaf in flatten(part, expand_composites)]


def _fill(structure: Any, leaves: Iterator[Any], expand: bool) -> Any:
    kind: Any = type(structure)
    form = _form_of(kind)
    if form == MAPPING:
        filled = {key: _fill(structure[key], leaves, expand) for key in sorted_keys(structure)}
        items = {key: filled[key] for key in structure}
        return kind(structure.default_factory, items) if kind is defaultdict else kind(items)
    if form == COMPOSITE and expand:
        return structure._with_components(_fill(structure._components(), leaves, expand))
    if form != SEQUENCE:
        return next(leaves)
    parts = [_fill(part, leaves, expand) for part in structure]
    if kind is deque:
        return deque(parts, structure.maxlen)
    return kind(*parts) if hasattr(structure, "_fields") else kind(parts)


def pack_sequence_as(
    structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False
) -> Any:
    """The reverse of `flatten`: a copy of the structure, with these leaves in place of its own."""
    wanted = len(flatten(structure, expand_composites))
    if wanted != len(flat_sequence):
        raise ValueError(f"The structure has {wanted} leaves but {len(flat_sequence)} were given")
    return _fill(structure, iter(flat_sequence), expand_composites)


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = False,
    expand_composites: bool = False,
) -> Any:
    """A copy of the structure, with `func` of each leaf. Several structures go side by side."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    results = list(map(func, *[flatten(each, expand_composites) for each in structure]))
    return _fill(structure[0], iter(results), expand_composites)


def outline(
    structure: Any,
    leaf: Callable[[Any], object],
    check_types: bool = True,
    expand_composites: bool = False,
) -> object:
    """A hashable picture of a structure, in which each leaf is replaced by `leaf(it)`."""
    form = _form_of(type(structure))
    options = leaf, check_types, expand_composites
    if form == MAPPING:
        return dict, *[(key, outline(structure[key], *options)) for key in sorted_keys(structure)]
    if form == SEQUENCE:
        return type(structure) if check_types else list, *[outline(x, *options) for x in structure]
    if form == COMPOSITE and expand_composites:
        return structure._static(), outline(structure._components(), *options)
    return leaf(structure)


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise ValueError unless the two are nested alike. Their leaves may differ."""
    first, second = (
        outline(nest, lambda _: None, check_types, expand_composites) for nest in (nest1, nest2)
    )
    if first != second:
        pictures = [map_structure(lambda _: ".", nest) for nest in (nest1, nest2)]
        raise ValueError("The two structures differ: {} and {}".format(*pictures))


def leaves_like(structure: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where the structure has leaves, whatever they are."""
    if not is_nested(structure):
        return [value]
    is_mapping = isinstance(structure, Mapping)
    is_alike = is_nested(value) and isinstance(value, Mapping) == is_mapping
    if not is_alike or len(value) != len(structure):
        raise TypeError(f"{value!r:.80} does not have the structure of {structure}")
    keys = sorted_keys(structure) if is_mapping else range(len(structure))
    return [leaf for key in keys for leaf in leaves_like(structure[key], value[key])]


def unique(values: Iterable[T]) -> tuple[T, ...]:
    """Each object once, by identity: `==` on tensors compares values."""
    return tuple({id(x): x for x in values}.values())
