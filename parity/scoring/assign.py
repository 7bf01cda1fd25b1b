"""Exact least-cost assignment, for many blocks at once."""

import functools
import itertools
import math
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

import numpy as np

from parity.model.table import Ints, run_starts

ENUMERATED = 24  # assignments that are cheaper to try than to hand to the solver: blocks up to 4×4
BATCH = 2**18  # costs held at once
TIE = (
    1024  # more than a block has members, so that no number of preferred pairs outweighs one unit of distance
)
Points = tuple[Ints, Ints]


def distance(dx: Ints, dy: Ints) -> Ints:
    """The integer square root, which float64 gives exactly at this size."""
    fx, fy = dx.astype(np.float64), dy.astype(np.float64)
    fx *= fx
    fy *= fy
    fx += fy
    return np.sqrt(fx, out=fx).astype(np.int64)


@functools.cache
def _arrangements(n: int, m: int) -> Ints:
    return np.array(list(itertools.permutations(range(m), n)))


@functools.cache
def _solver() -> Any:
    """scipy's `linear_sum_assignment`, without the rest of its package.

    That takes 0.25 s and 30 MB in each helper, which adds 14% to the CPU time of a run of twelve battles.
    """
    import scipy

    spec = PathFinder.find_spec("scipy.optimize._lsap", [str(Path(scipy.__file__).with_name("optimize"))])
    return (module_from_spec(spec) if spec else import_module("scipy.optimize")).linear_sum_assignment


def solve(cost: Ints) -> Ints:
    """For costs shaped (blocks, n, m) with n ≤ m, the column that each row takes."""
    _, n, m = cost.shape
    choice: Ints = cost.argmin(axis=2)
    if n == 1:
        return choice
    # Where no two rows want the same column, each has its cheapest, and nothing can do better.
    ordered = np.sort(choice, axis=1)
    clashes = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    if not len(clashes):
        return choice
    if math.perm(m, n) <= ENUMERATED:
        options, contested = _arrangements(n, m), cost[clashes]
        totals = sum(contested[:, row, options[:, row]] for row in range(n))
        choice[clashes] = options[np.argmin(totals, axis=1)]
        return choice
    solver = _solver()
    choice[clashes] = [solver(block)[1] for block in cost[clashes].astype(np.float64)]
    return choice


def assign_blocks(block_a: Ints, at_a: Points, block_b: Ints, at_b: Points, preferred: Ints) -> Ints:
    """For each row of a, its row of b or -1: in each block, the assignment of least total distance.

    `preferred` is such an assignment too, and settles ties. Blocks are small non-negative numbers.
    """
    blocks = int(max(block_a.max(initial=0), block_b.max(initial=0))) + 1
    size_a, size_b = np.bincount(block_a, minlength=blocks), np.bincount(block_b, minlength=blocks)
    mate = np.full(len(block_a), -1)
    if not len(block_a) or not len(block_b):
        return mate
    # A block is settled when its preferred pairs fill it, and either all coincide or it is 1×1.
    same_point = (at_a[0] == at_b[0][preferred]) & (at_a[1] == at_b[1][preferred])
    good = (preferred >= 0) & (same_point | (size_a * size_b == 1)[block_a])
    unsettled = np.bincount(block_a[good], minlength=blocks) < np.minimum(size_a, size_b)
    open_a = unsettled[block_a]
    mate = np.where(good & ~open_a, preferred, mate)
    if not open_a.any():
        return mate
    ids = np.flatnonzero(unsettled)
    n, m = size_a[ids], size_b[ids]
    rows_a, rows_b = (
        _by_block(block_a, np.flatnonzero(open_a)),
        _by_block(block_b, np.flatnonzero(unsettled[block_b])),
    )
    start_a, start_b = np.cumsum(n) - n, np.cumsum(m) - m
    by_shape = np.argsort(n * (m.max() + 1) + m, kind="stable")
    for shaped in np.split(by_shape, run_starts(n[by_shape], m[by_shape])[1:]):
        height, width = int(n[shaped[0]]), int(m[shaped[0]])
        step = max(BATCH // (height * width), 1)
        for batch in (shaped[k : k + step] for k in range(0, len(shaped), step)):
            a = rows_a[start_a[batch, None] + np.arange(height)]
            b = rows_b[start_b[batch, None] + np.arange(width)]
            # The matrix has a row for each member of the smaller group.
            ra, rb = (a[:, :, None], b[:, None, :]) if height <= width else (a[:, None, :], b[:, :, None])
            cost = distance(at_a[0][ra] - at_b[0][rb], at_a[1][ra] - at_b[1][rb])
            cost *= TIE
            cost += preferred[ra] != rb
            chosen = solve(cost)
            if height <= width:
                mate[a] = np.take_along_axis(b, chosen, axis=1)
            else:
                mate[np.take_along_axis(a, chosen, axis=1)] = b
    return mate


def _by_block(block: Ints, rows: Ints) -> Ints:
    return rows[np.argsort(block[rows], kind="stable")]
