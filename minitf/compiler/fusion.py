"""Group calls into steps that run block by block.

If item i of one call needs only item i of another, the two can take turns on a block of items
while it is in the cache, on one thread, with no waiting in between. Items may be values, rows or
images, so an elementwise chain fuses in the same way as matmul, bias and relu, or as a weight's
gradient and its update.
"""

import math
from collections.abc import Collection, Iterable

from ..kernels.runtime import threads
from ..kernels.runtime.calls import SHARED, WRITTEN, Call, Storage
from ..kernels.runtime.table import Step

CHEAP = 400  # nanoseconds: a call too short to gain from fusion
SERIAL = 2 * threads.SHARE_COST  # a call too short to share between threads
LONG_SHARE = 30_000  # nanoseconds. Planned for 64 threads, a step then does at most twice the work
BLOCK_BYTES = 48 << 10  # what one call may touch in a block, to stay in the first-level cache
LARGEST_BLOCK_BYTES = 900 << 10  # ...or at least in the second
NEGLIGIBLE = 0.1  # of a group's cost
ENOUGH_ITEMS = 16  # to cut into blocks

Uses = dict[Storage, int]


def grain(call: Call) -> float:
    """The smallest part of the call that is efficient as a block."""
    return min(call.grain / call.items, 1)


class _Group:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.items = self.traffic = 0
        self.grain = self.cost = 0.0
        self.uses: Uses = {}
        self.afterwards: list[Call] = []  # cheap calls that run whole, after the group

    def _grain_of(self, call: Call) -> float:
        """Zero for a call that costs little even item by item, such as a small last layer. The
        forward and backward passes of a convolutional network can then be one step."""
        return 0 if call.cost * call.grain < NEGLIGIBLE * self.cost else grain(call)

    def admits(self, call: Call) -> bool:
        if not self.calls or call.error:
            return False
        ours, its = self.items, call.items
        if ours != its and math.gcd(ours, its) < min(max(ours, its), ENOUGH_ITEMS):
            return False
        uses = self.uses
        for storage, use in call.uses.items():
            if storage in uses and uses[storage] | use == WRITTEN | SHARED:
                return False
        if self.traffic <= LARGEST_BLOCK_BYTES >= call.traffic:
            return True
        own_grain = self._grain_of(call)
        least, alone = sorted((self.traffic * self.grain, call.traffic * own_grain))
        block = max(self.grain, own_grain)
        together = max(self.traffic, call.traffic) * block
        # A product needs many rows at once. If they are long, what follows does better row by row.
        has_many = block * math.gcd(ours, its) >= ENOUGH_ITEMS
        if has_many and least <= LARGEST_BLOCK_BYTES < together / 2:
            return False
        # Else one needs large blocks, which would push the other out of the cache.
        return together <= max(LARGEST_BLOCK_BYTES, 2 * alone)

    def add(self, call: Call) -> None:
        self.calls.append(call)
        self.cost += call.cost
        self.items = math.gcd(self.items, call.items)
        if call.traffic > self.traffic:
            self.traffic = call.traffic
        if call.grain > self.grain * call.items:
            self.grain = max(self.grain, self._grain_of(call))
        uses = self.uses
        for storage, use in call.uses.items():
            uses[storage] = uses[storage] | use if storage in uses else use


def fuse(calls: Iterable[Call], variables: Collection[Storage]) -> list[Step]:
    """Each call joins the last group that it depends on, if it can."""
    groups = [_Group()]
    # Times count in halves: 2g is during group g, and 2g + 1 is just after it.
    last_write: dict[Storage, int] = {}
    last_use: dict[Storage, int] = {}
    last_check = last_update = 0
    for call in calls:
        # A check counts as a write of what it checks, so that nothing reads that first.
        uses = dict.fromkeys(call.uses, WRITTEN) if call.error else call.uses
        ready = last_update if call.error else 0
        is_update = False
        for storage, use in uses.items():
            if use & WRITTEN:
                time = last_use.get(storage, 0)
                is_update = is_update or storage in variables
            else:
                time = last_write.get(storage, 0)
            if time > ready:
                ready = time
        if is_update:
            ready = max(ready, last_check)  # a run that fails has changed nothing after the check
        if call.is_padding:  # made early, it would only have to be kept until it is used
            latest = (n for n in range(len(groups) - 1, ready // 2, -1) if groups[n].admits(call))
            ready = max(ready, 2 * next(latest, 0))
        if ready % 2 == 0 and groups[ready // 2].admits(call):
            time = ready
        elif call.cost < CHEAP or call.error or _prepares(call, variables):
            time = ready | 1
        else:
            # Of the recent groups, the heaviest is likeliest to be where its result is needed.
            recent = range(max((ready + 1) // 2, len(groups) - 3), len(groups))
            willing = [index for index in recent if groups[index].admits(call)]
            if not willing:
                groups.append(_Group())
            time = 2 * max(willing or [len(groups) - 1], key=lambda index: groups[index].cost)
        if time % 2:
            groups[time // 2].afterwards.append(call)
        else:
            groups[time // 2].add(call)
        if call.error:
            last_check = max(last_check, time)
        if is_update and time > last_update:
            last_update = time
        for storage, use in uses.items():
            if use & WRITTEN:
                last_use[storage] = last_write[storage] = time
            elif last_use.get(storage, 0) < time:
                last_use[storage] = time
    steps = []
    for group in groups:
        steps += in_blocks(group.calls, group.items, group.grain) if group.calls else []
        steps += one_by_one(group.afterwards)
    return steps


def _prepares(call: Call, variables: Collection[Storage]) -> bool:
    """Weights that are only being rearranged are wanted whole, by every block of a later group."""
    uses = call.uses.items()
    return call.is_preparation or (
        call.cost < SERIAL and all(use & WRITTEN or x in variables for x, use in uses)
    )


def one_by_one(calls: Iterable[Call]) -> list[Step]:
    return [step for call in calls for step in in_blocks([call], call.items, grain(call))]


def in_blocks(calls: list[Call], items: int, least_part: float) -> list[Step]:
    """Choose how many threads share the items, and how many items make a block."""
    if len(calls) == 1 and calls[0].cost < threads.SHARE_COST:
        return [Step(calls, items, items, 0)]
    cost = sum([call.cost for call in calls])
    efficient = min(items, int(1 / least_part))  # smaller blocks would repeat work
    # That is still worth it for a second thread, and for any whose share remains long.
    cores = min(threads.count_for(cost), max(efficient, 2, int(cost // LONG_SHARE)))
    if len(calls) > 1:
        blocks = max([call.traffic for call in calls]) // BLOCK_BYTES
    else:  # a lone call has no use for small blocks, but a few to spare help if a thread is slow
        blocks = 4 * cores if cores > 1 else 1
    blocks = max(min(blocks, efficient) // cores, 1) * cores
    block = -(-items // blocks)
    if block > 128 and min([call.traffic for call in calls]) < 256 * items:
        block += -block % 16  # whole vectors, and no cache line written by two threads
    if block >= items:
        return [Step([call], call.items, call.items, 0) for call in calls]
    return [Step(calls, items, block, cores if cores > 1 else 0)]
