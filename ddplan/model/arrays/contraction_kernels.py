"""Running a program of contractions, one slice of the states at a time.

A *slice* fixes the values of a few state variables, so that its arrays fit the processor's cache.
An instruction fills its target run by run, each run being `length` adjacent entries. Every array
lies in `room`: first the values to back up, then each thread's own arrays, from its `base`.
"""

import numpy as np

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, Shorts, inline, kernel
from ddplan.add.kernels.structs import Struct, array, setting
from ddplan.add.kernels.tables import NONE, HaltedError, Tables

EVEN, VARYING, SCATTERED = range(3)
"""Along a run: one weight serves for each term; the weights vary; or the source is not adjacent."""
VALUES = -1

_FIELDS = [
    "kind",
    "action",  # NONE for a contraction. Otherwise the source is this action's future value.
    "source",  # From `base`; or VALUES.
    "target",
    "terms",  # The values of the outcome,
    "term_stride",  # and how far apart they lie in the source.
    "runs",
    "length",
    "weights",  # By run, term, and unless EVEN, entry. For an action, its own reward.
    "source_by_slice",  # These five are where tables of offsets begin in `offsets`.
    "source_by_run",
    "source_by_entry",
    "weights_by_slice",
    "weights_by_run",
    "period",  # This many slices in a row give the same result, which then has a place of its own.
    "end",  # The instructions before this one, from here on, are those that use the result.
]
INSTRUCTION = np.dtype([(name, "i8") for name in _FIELDS])


class Program(Struct):
    instructions = array(INSTRUCTION)
    instruction_count = setting()
    offsets = array(np.int64)
    weights = array(np.float64)
    shared_reward = array(np.float64)  # By state.
    slice_size = setting()
    state_by_slice = setting()  # Tables in `offsets`.
    state_by_entry = setting()
    room = array(np.float64)  # From a base: the best values in the slice, then their actions.


class Worker(Struct):
    base = setting()
    stamps = array(np.int64)  # By instruction: which stretch of slices its target holds.
    wanted = array(np.int8)  # By slice, if `wanted_stride` is not 0, and instruction.
    wanted_stride = setting()


@inline
def _mix_evenly(program: Program, step: np.record, source: int, at: int, target: int) -> None:
    """Terms with no weight are passed over, and the others taken three at a time."""
    room, length, term, is_first = program.room, step.length, 0, True
    while term < step.terms:
        a = b = c = source
        p = q = r = 0.0
        taken = 0
        while term < step.terms and taken < 3:
            if program.weights[at + term]:
                a, b, c = source + term * step.term_stride, a, b
                p, q, r = program.weights[at + term], p, q
                taken += 1
            term += 1
        if is_first and taken < 3:
            for i in range(length):
                room[target + i] = p * room[a + i] + q * room[b + i]
        elif is_first:
            for i in range(length):
                room[target + i] = p * room[a + i] + q * room[b + i] + r * room[c + i]
        elif taken:
            for i in range(length):
                room[target + i] += p * room[a + i] + q * room[b + i] + r * room[c + i]
        is_first = False


@inline
def _mix(program: Program, step: np.record, source: int, at: int, target: int, far: bool) -> None:
    """`far` is a constant in each caller, so each gets loops of its own."""
    room, weights, offsets = program.room, program.weights, program.offsets
    length, stride, places = step.length, step.term_stride, step.source_by_entry
    if step.terms == 2:
        for i in range(length):
            a = source + (offsets[places + i] if far else i)
            first = weights[at + i] * room[a]
            room[target + i] = first + weights[at + length + i] * room[a + stride]
    elif step.terms == 3:
        for i in range(length):
            a = source + (offsets[places + i] if far else i)
            first = weights[at + i] * room[a] + weights[at + length + i] * room[a + stride]
            room[target + i] = first + weights[at + 2 * length + i] * room[a + 2 * stride]
    else:
        for i in range(length):
            room[target + i] = 0.0
        for term in range(step.terms):
            for i in range(length):
                a = source + term * stride + (offsets[places + i] if far else i)
                room[target + i] += weights[at + term * length + i] * room[a]


@inline
def _compete(
    program: Program, step: np.record, source: int, at: int, best: int, far: bool, discount: float
) -> None:
    room, weights, offsets = program.room, program.weights, program.offsets
    places, chosen, action = step.source_by_entry, best + program.slice_size, float(step.action)
    for i in range(step.length):
        value = weights[at + i] + discount * room[source + (offsets[places + i] if far else i)]
        leading, leader = room[best + i], room[chosen + i]
        room[best + i] = value if value > leading else leading
        room[chosen + i] = action if value > leading else leader


@kernel
def _execute(program: Program, position: int, base: int, part: int, discount: float) -> None:
    step, offsets = program.instructions[position], program.offsets
    sources = offsets[step.source_by_slice + part]
    sources += 0 if step.source == VALUES else base + step.source
    weights = step.weights + offsets[step.weights_by_slice + part]
    for run in range(step.runs):
        source = sources + offsets[step.source_by_run + run]
        at = weights + offsets[step.weights_by_run + run]
        target = base + step.target + run * step.length
        if step.action != NONE and step.kind == SCATTERED:
            _compete(program, step, source, at, target, True, discount)
        elif step.action != NONE:
            _compete(program, step, source, at, target, False, discount)
        elif step.kind == EVEN:
            _mix_evenly(program, step, source, at, target)
        elif step.kind == VARYING:
            _mix(program, step, source, at, target, False)
        else:
            _mix(program, step, source, at, target, True)


@kernel
def back_up_slices(
    store: Tables,
    program: Program,
    worker: Worker,
    first: int,
    end: int,
    discount: float,
    values: Floats,
    choices: Shorts,
) -> None:
    """The best of the wanted actions, and its value, at each state in these slices."""
    room, base, size = program.room, worker.base, program.slice_size
    for position in range(program.instruction_count):
        worker.stamps[position] = NONE
    for part in range(first, end):
        for i in range(size):
            room[base + i], room[base + size + i] = -np.inf, 0.0
        position = 0
        while position < program.instruction_count:
            step = program.instructions[position]
            if store.halted:
                raise HaltedError
            if not worker.wanted[part * worker.wanted_stride + position]:
                position = step.end
                continue
            if worker.stamps[position] != part // step.period:
                worker.stamps[position] = part // step.period
                _execute(program, position, base, part, discount)
            position += 1
        start = program.offsets[program.state_by_slice + part]
        for i in range(size):
            state = start + program.offsets[program.state_by_entry + i]
            values[state] = program.shared_reward[state] + room[base + i]
            choices[state] = room[base + size + i]


@kernel
def list_offsets(axes: IntegerRows, offsets: Integers) -> None:
    """Where each entry lies, the last axis changing fastest. An axis is a size and a stride."""
    offsets[0], filled = 0, 1
    for axis in range(len(axes) - 1, -1, -1):
        size, stride = axes[axis, 0], axes[axis, 1]
        for code in range(1, size):
            for i in range(filled):
                offsets[code * filled + i] = offsets[i] + code * stride
        filled *= size
