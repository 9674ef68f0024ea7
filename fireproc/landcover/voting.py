"""A forest's vote on 64 pixels at a time.

The 8×8 pixels of a patch go down a tree together as the bits of one integer, and a node tests all of them with one
vector comparison. Neighbours mostly take the same branches, so few nodes are visited. A pixel leaves as soon as the
trees that remain cannot change its class. Votes are counted in 16-bit integers; a pixel whose lead is within their
rounding error is counted again as scikit-learn does it, so the labels are the same.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types

SIDE = 8
LANES = SIDE * SIDE
TREES_A_ROUND = 9
FEATURE, THRESHOLD, LEFT, RIGHT = range(4)

_BITS = ir.VectorType(ir.IntType(1), LANES)

intrinsic: Any = extending.intrinsic  # whose own type counts the typing context as an argument


def _row(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    """A pointer to one row of a (rows, LANES) array, as a vector."""
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _in_every_lane(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


@intrinsic
def _lowest_bit(typing: Any, bits: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(1))


@intrinsic
def _at_most(typing: Any, values: Any, row: Any, threshold: Any) -> Any:
    """The bits of the lanes where `values[row] <= threshold`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_row(context, builder, values, *arguments[:2]), align=4)
        return builder.bitcast(builder.fcmp_ordered("<=", lanes, _in_every_lane(builder, arguments[2])), ir.IntType(64))

    return types.uint64(values, types.intp, types.float32), build


@intrinsic
def _add_where(typing: Any, votes: Any, row: Any, bits: Any, weight: Any) -> Any:
    """`votes[row] += weight` in the lanes whose bit is set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row(context, builder, votes, *arguments[:2])
        before = builder.load(pointer, align=2)
        after = builder.add(before, _in_every_lane(builder, arguments[3]))
        builder.store(builder.select(builder.bitcast(arguments[2], _BITS), after, before), pointer, align=2)
        return context.get_dummy_value()

    return types.void(votes, types.intp, types.uint64, types.uint16), build


@njit(nogil=True, cache=True, error_model="numpy")
def _load_patch(values: np.ndarray, planes: np.ndarray, top: int, left: int, pairs: np.ndarray) -> None:
    """Fill `values` with a patch of each plane, then with the normalised difference of each pair of planes."""
    for plane in range(len(planes)):
        for row in range(SIDE):
            for column in range(SIDE):
                values[plane, row * SIDE + column] = planes[plane, np.uintp(top + row), np.uintp(left + column)]
    for pair in range(len(pairs)):
        first, second, result = pairs[pair, 0], pairs[pair, 1], np.uintp(len(planes) + pair)
        for lane in range(LANES):
            a, b = values[first, lane], values[second, lane]
            values[result, lane] = (a - b) / (a + b)


@njit(nogil=True, cache=True)
def _linear_choice(values: np.ndarray, linear: np.ndarray, scores: np.ndarray, choice: np.ndarray) -> None:
    """The class with the highest linear score. The last column of `linear` is the intercept."""
    for code in range(len(linear)):
        for lane in range(LANES):
            scores[0, lane] = linear[code, -1]
        for feature in range(len(values)):
            weight = linear[code, feature]
            for lane in range(LANES):
                scores[0, lane] += weight * values[feature, lane]
        for lane in range(LANES):
            if code == 0 or scores[0, lane] > scores[1, lane]:
                scores[1, lane], choice[lane] = scores[0, lane], code


@njit(nogil=True, cache=True, inline="always")
def _enqueue(queue: np.ndarray, end: np.uintp, children: np.ndarray, chosen: np.uint64) -> np.uintp:
    while chosen:
        child = _lowest_bit(chosen)
        queue[0, end], queue[1, end] = children[0, child], children[1, child]
        chosen &= chosen - np.uint64(1)
        end += np.uintp(1)
    return end


@njit(nogil=True, cache=True, inline="always")
def _descend(
    values: np.ndarray, nodes: np.ndarray, queue: np.ndarray, tail: np.uintp, children: np.ndarray, ends: np.ndarray
) -> np.uintp:
    """Go down from the nodes in `queue`, breadth first, and list in `ends` the leaves reached.

    Each list has a row of nodes and a row of lanes. Nodes are tested 32 at a time and their children queued afterwards,
    so that no test waits for another or has a branch to mispredict.
    """
    thresholds = nodes.view(np.float32)
    head = reached = np.uintp(0)
    while head < tail:
        count = min(np.uintp(32), tail - head)
        taken = leaf = np.uint64(0)
        for entry in range(count):
            node, here = np.uintp(queue[0, head + entry]), np.uint64(queue[1, head + entry])
            low = here & _at_most(values, nodes[node, FEATURE], thresholds[node, THRESHOLD])
            left, right, slot = nodes[node, LEFT], nodes[node, RIGHT], np.uintp(2) * entry
            children[0, slot], children[1, slot] = left, low
            children[0, slot + np.uintp(1)], children[1, slot + np.uintp(1)] = right, here ^ low
            taken |= np.uint64((low != 0) + 2 * (low != here)) << slot
            leaf |= np.uint64((left < 0) + 2 * (right < 0)) << slot
        head += count
        tail = _enqueue(queue, tail, children, taken & ~leaf)
        reached = _enqueue(ends, reached, children, taken & leaf)
    return reached


@njit(nogil=True, cache=True)
def _rank(votes: np.ndarray, ranking: np.ndarray, lead: np.ndarray) -> None:
    """Rows of `ranking`: the leading class, its votes and the runner-up's. `lead` is the difference of the two."""
    ranking[:] = 0
    for code in range(len(votes)):
        for lane in range(LANES):
            count, best = votes[code, lane], ranking[1, lane]
            ranking[0, lane] = code if count > best else ranking[0, lane]
            ranking[1, lane] = max(best, count)
            ranking[2, lane] = max(ranking[2, lane], min(best, count))
    for lane in range(LANES):
        lead[0, lane] = ranking[1, lane] - ranking[2, lane]


@njit(nogil=True, cache=True)
def _exact_vote(pixel: np.ndarray, roots: np.ndarray, nodes: np.ndarray, leaves: np.ndarray, votes: np.ndarray) -> int:
    thresholds = nodes.view(np.float32)
    for node in roots:
        while node >= 0:
            node = nodes[node, LEFT if pixel[nodes[node, FEATURE]] <= thresholds[node, THRESHOLD] else RIGHT]
        for code in range(len(votes)):
            votes[code] += leaves[~node, code]
    return int(np.argmax(votes / len(roots)))


@njit(nogil=True, cache=True)
def vote(
    planes: np.ndarray,
    wanted: np.ndarray,
    pairs: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    leaves: np.ndarray,
    linear: np.ndarray,
    linear_votes: int,
) -> np.ndarray:
    """One more than the index of each wanted pixel's class, and 0 elsewhere. Both sides must be multiples of `SIDE`."""
    trees, classes = len(roots), leaves.shape[1]
    unit = 65535 // (trees + linear_votes)
    values = np.empty((len(planes) + len(pairs), LANES), np.float32)
    votes, ranking = np.empty((classes, LANES), np.uint16), np.empty((3, LANES), np.uint16)
    scores, lead = np.empty((2, LANES), np.float32), np.empty((1, LANES), np.float32)
    choice = np.zeros(LANES, np.uint32)
    queue, ends = np.empty((2, len(nodes)), np.int64), np.empty((2, len(nodes) + trees), np.int64)
    children = np.empty((2, 64), np.int64)
    labels = np.zeros(wanted.shape, np.uint8)
    for top in range(0, wanted.shape[0], SIDE):
        for left in range(0, wanted.shape[1], SIDE):
            asked = np.uint64(0)
            for lane in range(LANES):
                asked |= np.uint64(wanted[top + lane // SIDE, left + lane % SIDE]) << np.uint64(lane)
            if not asked:
                continue
            _load_patch(values, planes, top, left, pairs)
            if linear_votes:
                _linear_choice(values, linear, scores, choice)
            for code in range(classes):
                for lane in range(LANES):
                    votes[code, lane] = unit * linear_votes * (choice[lane] == code)
            active = asked
            for first in range(0, trees, TREES_A_ROUND):
                last = min(first + TREES_A_ROUND, trees)
                for tree in range(first, last):
                    queue[0, tree - first], queue[1, tree - first] = roots[tree], active
                for entry in range(_descend(values, nodes, queue, np.uintp(last - first), children, ends)):
                    leaf, lanes = ~ends[0, entry], ends[1, entry]
                    if leaf < classes:
                        _add_where(votes, leaf, lanes, unit)
                    else:
                        for code in range(classes):
                            _add_where(votes, code, lanes, int(unit * leaves[leaf, code] + 0.5))
                if linear_votes + last >= trees - last:
                    _rank(votes, ranking, lead)
                    active &= _at_most(lead, 0, unit * (trees - last) + trees)
                    if not active:
                        break
            for lane in range(LANES):
                if active >> np.uint64(lane) & np.uint64(1):
                    exact = np.zeros(classes)
                    exact[choice[lane]] = linear_votes
                    ranking[0, lane] = _exact_vote(values[:, lane], roots, nodes, leaves, exact)
                if asked >> np.uint64(lane) & np.uint64(1):
                    labels[top + lane // SIDE, left + lane % SIDE] = ranking[0, lane] + 1
    return labels
