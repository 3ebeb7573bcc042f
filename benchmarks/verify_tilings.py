"""Tilings for vendor reductions, by the rules of each operator's host code.

The host takes the size of UB and the number of cores from the platform. UB has its real size
here; there are few cores, so that small shapes reach every branch.
"""

from __future__ import annotations

from math import prod
from typing import Any

UB_BYTES = 248 * 1024
TREE_BYTES = 16 * 1024
CACHE_LINE = 256
SIZES = {"float": 4, "float16": 2}
Case = dict[str, Any]


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


def _bundle(shape: list[int], last: int, block: int, is_enough: Any) -> tuple[int, int, int]:
    """Takes in axes of one kind from the right. Gives the cut axis, and the plain and padded
    products of those inside it."""
    axis, plain, padded = last, 1, 1
    while axis >= 2 and not is_enough(shape[axis] * padded):
        padded *= up(shape[axis], block) if axis == len(shape) - 1 else shape[axis]
        plain *= shape[axis]
        axis -= 2
    return axis, plain, padded


def template_case(shape: list[int], dtype: str, cores: int, inputs: int = 1, **more: int) -> Case:
    """For the reduction template. `shape` alternates kept and reduced axes, a kept one first.

    The reduced axes must not fit in one tile: the host then widens the kept bundle instead.
    """
    size, rank = SIZES[dtype], len(shape)
    block, is_tail_r = 32 // size, rank % 2 == 0
    last_a, last_r = (rank - 2, rank - 1) if is_tail_r else (rank - 1, rank - 2)
    wanted = CACHE_LINE // size
    if is_tail_r:
        wanted = min(wanted, ceil_div(prod(shape[::2]), cores))
    a_axis, a_inner, a_padded = _bundle(shape, last_a, block, lambda lanes: lanes >= wanted)
    a_factor = min(ceil_div(wanted, a_padded), shape[a_axis])
    a_aligned = up(a_factor, block) if a_axis == rank - 1 else a_factor
    a_lanes = a_aligned * a_padded
    room = (UB_BYTES - TREE_BYTES - size * a_lanes) // (a_lanes * (2 * size + 8))
    r_axis, r_inner, r_padded = _bundle(shape, last_r, block, lambda lanes: lanes > room)
    r_factor = max(min(room // r_padded, shape[r_axis]), 1)
    if r_axis == rank - 1 and r_factor < shape[r_axis]:
        r_factor -= r_factor % block
    r_aligned = up(r_factor, block) if r_axis == rank - 1 else r_factor
    a_chunks = ceil_div(shape[a_axis], a_factor)
    a_loops = prod(shape[:a_axis:2]) * a_chunks
    r_loops = prod(shape[1:r_axis:2]) * ceil_div(shape[r_axis], r_factor)
    assert r_loops > 1
    small, big_cores = divmod(a_loops, cores)
    used, groups = cores if small else big_cores, 0
    if a_loops <= cores // 2:  # Too little to keep: the cores share the reduced axes as well.
        used = ceil_div(a_loops * r_loops, ceil_div(a_loops * r_loops, cores))
        used = up(used, a_loops) if up(used, a_loops) <= cores else used - used % a_loops
        groups = used // a_loops
    lanes = a_lanes * r_aligned * r_padded
    fields = {
        "axisNum": rank,
        "axisShape": shape + [1] * (9 - rank),
        "axisStride": [prod(shape[axis + 1 :]) for axis in range(rank)] + [0] * (9 - rank),
        "aLoopCntTotal": a_loops,
        "aSplitChunkCnt": a_chunks,
        "aBigCoreLoopCnt": small + bool(big_cores),
        "aSmallCoreLoopCnt": small,
        "aBigCoreCnt": big_cores,
        "usedCoreNum": used,
        "aSplitAxisIdx": a_axis,
        "rSplitAxisIdx": r_axis,
        "aUbFactor": a_factor,
        "aUbFactorAlign": a_aligned,
        "rUbFactor": r_factor,
        "rUbFactorAlign": r_aligned,
        "innerAProd": a_inner,
        "innerAProdAlign": a_padded,
        "innerRProd": r_inner,
        "innerRProdAlign": r_padded,
        "rLoopCntTotal": r_loops,
        "preReduceUbSize": inputs * up(lanes * size, 32),
        "postReduceUbSize": up(a_lanes * size, 32),
        "tmpBufUbSize": up(lanes * 4, 32),
        "cacheBufUbSize": TREE_BYTES,
        "rGroupCnt": groups,
    }
    return {
        "name": f"{'x'.join(map(str, shape))} {dtype}",
        "cores": used,
        "dtypes": {"x": dtype},
        "template": [bool(groups), False, is_tail_r],
        "fields": fields | more,
    }


def softmax_case(rows: int, length: int, dtype: str, cores: int) -> Case:
    """For the row softmax that reads its input three times (tiling key 2000)."""
    size = SIZES[dtype]
    factor = min(length, (UB_BYTES - 64 - 2048) // (5 * size + 4) // 32 * 32)
    chunks, per_core = ceil_div(length, factor), ceil_div(rows, cores)
    leaves = 1 << (chunks - 1).bit_length() >> 1
    fields = {
        "a": rows,
        "r": length,
        "ubFactor": factor,
        "ubFactorTail": length % factor,
        "aBlockFactor": per_core,
        "aLoopCountCeil": chunks,
        "basicBlockLoop": leaves,
        "mainFoldCount": length // factor - leaves,
    }
    return {
        "name": f"{rows}x{length} {dtype}",
        "key": 2000,
        "cores": ceil_div(rows, per_core),
        "dtypes": {"x": dtype, "y": dtype},
        "fields": fields,
    }
