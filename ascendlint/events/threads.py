"""A SIMT launch with its body. Only the kernels that `ascendlint run` builds have these.

Beside scalar loads and stores, the body may hold a `Marker` named `BARRIER`, and operations of the
families "math" (a function of `params["operands"]`) and "warp" (an exchange within 32 threads).
"""

from __future__ import annotations

from typing import Final

from ascendlint.events.nodes import Term, Var
from ascendlint.events.program import Body, Statement
from ascendlint.records import record

MACRO: Final = "__ASCENDLINT_RUN"  # Defining it makes the prelude read simt.h.
AXES: Final = ("x", "y", "z")
BARRIER: Final = "ThreadBarrier"
MOST_THREADS: Final = 2048
WARP: Final = 32


@record
class Threads(Statement):
    sizes: tuple[Term, ...]  # Along each axis.
    indices: tuple[Var, ...]  # `threadIdx`.
    counts: tuple[Var, ...]  # `blockDim`, which takes the values of `sizes`.
    body: Body
