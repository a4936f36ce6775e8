"""The belief graph's structs, as arrays extend them.

A belief lies in one block of states, and lists its non-zero probabilities by position in the block.
One that fills its block is dense: it shares the list of all positions.

Each block has a *shelf* at each stage, with a chain of vectors and one of points. A chain is made
of *panels*: 16 items in float32, laid out by state and then item, so that one instruction takes a
state of a belief, dense or sparse, to all 16. That only chooses an item. The bound itself is then
computed from that item in float64, so it is true whichever was chosen.
"""

import numpy as np

from ddplan.add.kernels.structs import (
    Struct,
    array,
    callback,
    inline_array,
    integer,
    link,
    pointer,
    reader,
    real,
    small,
)
from ddplan.model.arrays.beliefs.kernels.lanes import SINGLE_LANES
from ddplan.model.belief_graph.records import Estimate, Graph, Group

ROW = np.dtype(
    [("weights", "i8"), ("size", "i8"), ("block", "i8"), ("is_lump", "i4"), ("sight", "i4")]
)
"""One branch of an expansion: the address of P(branch, next state) for each state of a block."""
NO_SIGHT = -1
"""Of a row that stands for several, or whose step does not number them."""
BLIND = np.dtype([("action", "i8"), ("values", "i8"), ("offset", "f8"), ("number", "i8")])
BATCH = 4
"""How many beliefs are tried against a panel of vectors at once."""
beliefs_at = reader("ListedBelief")


class ListedBelief(Estimate):
    group = link("Shelf")
    chances = pointer(np.float64)
    positions = pointer(np.int32)
    written_at = integer()  # In words since the ring began; or KEPT.
    low_signature = integer()
    high_signature = integer()
    origin = link("Edge")  # The expansion that first made it,
    row = small()  # and its row there.
    count = small()
    key = integer()  # A hash that rounding noise seldom changes.


class Panel(Struct):
    earlier = link("Panel")
    later = link("Panel")
    count = integer()
    numbers = pointer(np.float32)
    serials = inline_array(np.int64, SINGLE_LANES)
    owners = inline_array(np.int64, SINGLE_LANES)  # Plans, or the beliefs of points.
    gains = inline_array(np.float64, SINGLE_LANES)  # How far a point lies under the corners;
    scaled_gains = inline_array(np.float32, SINGLE_LANES)  # and that, for choosing.
    low_signatures = inline_array(np.int64, SINGLE_LANES)
    high_signatures = inline_array(np.int64, SINGLE_LANES)


class Stage(Struct):
    """What the shelves for one number of steps to go share."""

    steps = integer()
    floor = real()  # What any policy earns.
    after = link("Stage")
    shelves = pointer("Shelf")  # By block.
    version = integer()
    bounds = pointer(np.int64)  # The address of each action's, by state.
    bound_count = integer()
    blind = pointer(BLIND)
    blind_count = integer()


class Shelf(Group):
    stage = link("Stage")
    block = integer()
    size = integer()
    members = pointer(np.int64)
    vectors = link("Panel")  # The newest, like `points`.
    points = link("Panel")
    bounds = pointer(np.float64)  # Panels of float64: the corners, then each action's bound.
    blind = pointer("Plan")  # By action.
    general = link("Plan")  # The best for a belief that is uniform over the block.
    general_value = real()


class Scratch(Struct):
    """Each thread has its own."""

    scale = real()  # Brings values into the range of float32.
    cycles = integer()
    weights = array(np.float32)
    places = array(np.int32)
    at_belief = array(np.float64)
    scores = inline_array(np.float32, SINGLE_LANES)
    bests = inline_array(np.float32, BATCH)
    chosen = inline_array("Plan", BATCH)


class Tasks(Struct):
    """Held beliefs whose bounds are to be brought up to date. See `sharing`."""

    beliefs = integer()  # The address of their array.
    starts = array(np.int64)  # Where each task's begin.
    count = integer()
    is_upper = integer()
    try_vectors = callback("Scratch", int, int)
    try_points = callback("Scratch", int)
    cycles_worth_sharing = integer()
    has_assistant = integer()
    call_assistant = callback()
    scratch = link("Scratch")  # The assistant's.
    done = inline_array(np.int64, 8)  # Counters, each with a cache line to itself.
    left = inline_array(np.int64, 8)


class Table(Graph):
    vector_pool = link("Pool")  # A policy keeps this one.
    sizes = array(np.int64)  # By block.
    rewards = array(np.int64)  # By block and action: an address, once it has been wanted.
    every_position = array(np.int32)

    slots = pointer("ListedBelief")  # Open-addressed by key.
    slot_count = integer()
    slots_used = integer()
    ring = integer()  # An address.
    ring_words = integer()
    least_ring_words = integer()
    head = integer()
    oldest = integer()  # What was written before this is gone.
    candidate = link("ListedBelief")  # The last row written, before it is known to be new.
    rows = pointer(ROW)
    scratch = link("Scratch")
    tasks = link("Tasks")

    spread = callback("ListedBelief", int, int, returns=int)
    """Given a kept belief, an action and a width, fill `rows` and count them: one for each of the
    likeliest sights, then the rest summed block by block. It gives the same rows every time."""
    regress = callback("Edge", int)
    """Write at an address, for each state of the source's block, the expected value after it."""
    open_stage = callback(int, returns="Stage")
    fill_stage = callback("Stage")
    find_members = callback(int, returns=int)
    find_rewards = callback(int, int, returns=int)
