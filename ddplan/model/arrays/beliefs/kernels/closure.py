"""Finding the blocks of a sparse step. They are *closed*: from the states of one block, an action
and a sight lead only to states of one block."""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel
from ddplan.add.kernels.structs import Struct, array, integer
from ddplan.model.arrays.beliefs.kernels.sparse import EMPTY, Joint, forget_sights, meet

SET = np.dtype([("leader", "i4"), ("next", "i4"), ("is_reached", "i4"), ("is_waiting", "i4")])
"""A state in a union-find forest. `next` links the states of a set in a ring."""


class Closure(Struct):
    sets = array(SET)
    queue = array(np.int32)  # A state joins when it is first reached, and a set when it grows.
    head = integer()
    tail = integer()
    sources = array(np.int64)


@inline
def _leader(closure: Closure, state: int) -> int:
    sets, found = closure.sets, np.int64(state)
    while sets[found].leader != found:
        sets[found].leader = sets[sets[found].leader].leader
        found = sets[found].leader
    return int(found)


@inline
def _join(closure: Closure, first: int, second: int) -> None:
    leader, other = _leader(closure, first), _leader(closure, second)
    ours, theirs = closure.sets[leader], closure.sets[other]
    if leader == other and ours.is_reached:
        return
    theirs.leader, ours.is_reached = leader, True
    ours.next, theirs.next = theirs.next, ours.next
    if not ours.is_waiting:
        ours.is_waiting, closure.queue[closure.tail] = True, leader
        closure.tail += 1


@kernel
def join_successors(joint: Joint, closure: Closure, count: int) -> int:
    """Put in one set the states that an action and a sight lead to from the first `count` of the
    `sources`. Returns the entries read."""
    read = 0
    for action in range(joint.action_count):
        forget_sights(joint)
        for index in range(count):
            row = joint.row_of[action * joint.state_count + closure.sources[index]]
            for entry in range(joint.starts[row], joint.starts[row + 1]):
                sight, target = joint.sights[entry], int(np.int64(joint.targets[entry]))
                if joint.by_sight[sight] == EMPTY:
                    meet(joint, sight, target + 1)
                _join(closure, joint.by_sight[sight] - 1, target)
            read += joint.starts[row + 1] - joint.starts[row]
    return read


@kernel
def close_sets(joint: Joint, closure: Closure, allowance: int) -> int:
    """Work through the queue, for about `allowance` entries. Returns how many were read. Once the
    queue is empty, each state names its set's leader."""
    read = 0
    while closure.head < closure.tail and read < allowance:
        leader = state = closure.queue[closure.head]
        closure.head += 1
        closure.sets[leader].is_waiting, count = False, 0
        while closure.sets[leader].leader == leader and (count == 0 or state != leader):
            closure.sources[count], state = state, closure.sets[state].next
            count += 1
        read += join_successors(joint, closure, count)
    for each in range(joint.state_count if closure.head == closure.tail else 0):
        closure.sets[each].leader = _leader(closure, each)
    return read
