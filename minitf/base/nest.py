"""`tf.nest`: structures of lists, tuples and dicts, and the leaves in them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any


def is_nested(seq: Any) -> bool:
    return isinstance(seq, list | tuple | dict)


def _keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """Sorted, so that equal dicts flatten alike whatever order they were filled in."""
    try:
        return sorted(mapping)
    except TypeError:
        return list(mapping)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    if isinstance(structure, dict):
        structure = [structure[key] for key in _keys(structure)]
    elif not isinstance(structure, list | tuple):
        return [structure]
    return [leaf for part in structure for leaf in flatten(part)]


def _fill(structure: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(structure, dict):
        filled = {key: _fill(structure[key], leaves) for key in _keys(structure)}
        kind = dict if isinstance(structure, defaultdict) else type(structure)
        return kind((key, filled[key]) for key in structure)
    if not isinstance(structure, list | tuple):
        return next(leaves)
    parts = [_fill(part, leaves) for part in structure]
    return type(structure)(*parts) if hasattr(structure, "_fields") else type(structure)(parts)


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    wanted = len(flatten(structure))
    if wanted != len(flat_sequence):
        raise ValueError(f"The structure has {wanted} leaves but {len(flat_sequence)} were given")
    return _fill(structure, iter(flat_sequence))


def outline(structure: Any, leaf: Callable[[Any], Any], check_types: bool = True) -> Any:
    """A hashable picture of a structure, in which each leaf is replaced by `leaf(it)`."""
    if isinstance(structure, dict):
        return dict, *[(k, outline(structure[k], leaf, check_types)) for k in _keys(structure)]
    if isinstance(structure, list | tuple):
        kind = type(structure) if check_types else list
        return kind, *[outline(part, leaf, check_types) for part in structure]
    return leaf(structure)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    first, second = (outline(nest, lambda _: None, check_types) for nest in (nest1, nest2))
    if first != second:
        pictures = [map_structure(lambda _: ".", nest) for nest in (nest1, nest2)]
        raise ValueError("The two structures differ: {} and {}".format(*pictures))


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = False,
    expand_composites: bool = False,
) -> Any:
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return _fill(structure[0], iter(list(map(func, *map(flatten, structure)))))
