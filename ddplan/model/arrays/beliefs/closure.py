"""Finding the blocks among listed states: the finest sets that later beliefs stay within.

This is what observed variables give, but it needs no variables, so it serves flat files too.
"""

from collections.abc import Sequence

import numpy as np

from ddplan.add import Manager
from ddplan.add.kernels.jit import Integers
from ddplan.model.arrays.beliefs.kernels import closure as kernels
from ddplan.model.arrays.beliefs.kernels.sparse import PLACE, Joint

_ENTRIES_AT_ONCE = 1 << 22
_ENTRIES_PER_WORK = 5
NO_BLOCK = -1


class ListedBlocks:
    """Implements `blocks.Blocks`. The blocks that a step can lead to are disjoint. A first belief
    may span several of them, and its support is then one more block, that no step leads to."""

    def __init__(self, labels: Integers, first_supports: Sequence[Integers]) -> None:
        """States with the same label share a block. Those that no step leads to have NO_BLOCK."""
        states = np.flatnonzero(labels != NO_BLOCK)
        numbers = renumbered(labels[states])
        order, sizes = numbers.argsort(kind="stable"), np.bincount(numbers)
        states = states[order]
        self.places = np.full(len(labels), NO_BLOCK, PLACE)
        self.places["block"][states] = numbers[order]
        self.places["position"][states] = np.arange(len(states)) - (sizes.cumsum() - sizes).repeat(
            sizes
        )
        self.disjoint_sizes = sizes
        self.first_blocks: list[int] = []
        spanning: list[Integers] = []
        for support in first_supports:
            blocks = self.places["block"][support]
            if blocks[0] != NO_BLOCK and (blocks == blocks[0]).all():
                self.first_blocks.append(int(blocks[0]))
            else:
                self.first_blocks.append(len(sizes) + len(spanning))
                spanning.append(support)
        self.sizes = np.array([*sizes.tolist(), *map(len, spanning)], np.int64)
        self.states = np.concatenate([states, *spanning])
        self.starts = np.append(0, self.sizes.cumsum())

    def members(self, block: int) -> Integers:
        return self.states[self.starts[block] : self.starts[block + 1]]


def closed_labels(manager: Manager, joint: Joint, first_supports: Sequence[Integers]) -> Integers:
    """Unite the states that follow from a first belief by one action and sight; then those that so
    follow from a set that has been united, until nothing changes."""
    count, closure = joint.state_count, kernels.Closure()
    closure.sets = np.zeros(count, kernels.SET)
    closure.sets["leader"] = closure.sets["next"] = np.arange(count)
    closure.queue, closure.sources = np.zeros(2 * count, np.int32), np.zeros(count, np.int64)
    for support in first_supports:
        closure.sources[: len(support)] = support
        manager.checkpoint(
            kernels.join_successors(joint, closure, len(support)) // _ENTRIES_PER_WORK
        )
    while closure.head < closure.tail:
        manager.checkpoint(
            kernels.close_sets(joint, closure, _ENTRIES_AT_ONCE) // _ENTRIES_PER_WORK
        )
    leaders = closure.sets["leader"].astype(np.int64)
    return np.where(closure.sets["is_reached"][leaders], leaders, NO_BLOCK)


def renumbered(keys: Integers) -> Integers:
    """The rank of each key among the distinct ones. No key is negative."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    is_used = np.zeros(keys.max(initial=0) + 1, bool)
    is_used[keys] = True
    return (is_used.cumsum() - 1)[keys]
