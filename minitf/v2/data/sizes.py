"""How many elements a transformation leaves, given how many it had and its own numbers."""

INFINITE, UNKNOWN = -1, -2


def same(size: int, *numbers: int) -> int:
    return size


def in_groups(size: int, group: int, drop_remainder: int) -> int:
    return size if size < 0 else size // group if drop_remainder else -(-size // group)


def repeated(size: int, count: int) -> int:
    if 0 in (size, count):
        return 0
    return INFINITE if count < 0 else size if size < 0 else size * count


def taken(size: int, count: int) -> int:
    return size if count < 0 or size == UNKNOWN else count if size < 0 else min(size, count)


def skipped(size: int, count: int) -> int:
    return (
        size if size == UNKNOWN else 0 if count < 0 else size if size < 0 else max(size - count, 0)
    )


def windows(size: int, length: int, shift: int, stride: int, drop_remainder: int) -> int:
    if size < 0 or not drop_remainder:
        return in_groups(size, shift, False)
    return len(range(0, size - (length - 1) * stride, shift))
