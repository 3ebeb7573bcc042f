"""A SIMT launch with its body.

The evaluator makes a `Threads` statement, which `ascendlint run` executes. For the checks it
becomes `ThreadLoops`, in which the body stands in one loop for each axis of threads. A kernel that
is SIMT throughout is one such statement. A SIMD kernel keeps a summary of each launch, whose
`threads` holds the loops; `unfolded` puts them in its place.

Beside scalar loads and stores, a body may hold a `Marker` named `BARRIER` or `FENCE`. For
`ascendlint run` it also has operations of the families "math" (a function of `params["operands"]`)
and "warp" (an exchange within 32 threads).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Final

from ascendlint.events import program as p
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Term, Var
from ascendlint.events.traverse import bodies, statements
from ascendlint.records import record

MACRO: Final = "__ASCENDLINT_RUN"  # With it, simt.h says what each function computes.
AXES: Final = ("x", "y", "z")
BARRIER: Final = "ThreadBarrier"
FENCE: Final = "ThreadFence"
MOST_THREADS: Final = 2048
USUAL_BOUND: Final = 1024  # The most threads of a function with no `__launch_bounds__`.
MOST_BLOCKS: Final = 65_535
WARP: Final = 32
DYNAMIC_UB: Final = "dyn_ubuf_size"  # The input that holds the third value of a `<<<>>>`.


@record
class Threads(p.Statement):
    sizes: tuple[Term, ...]  # Along each axis.
    indices: tuple[Var, ...]  # `threadIdx`.
    counts: tuple[Var, ...]  # `blockDim`, which takes the values of `sizes`.
    body: p.Body
    summary: p.Operation | None = None  # What the checks take if they cannot follow the body.


def rebuilt(body: p.Body, change: Callable[[p.Statement], p.Statement]) -> p.Body:
    """The body with each statement changed, the inner ones first. What stays equal is shared."""

    def visit(s: p.Statement) -> p.Statement:
        names = ("then", "otherwise") if isinstance(s, p.If) else ("body",)
        inner = tuple(rebuilt(x, change) for x in bodies(s))
        if inner != bodies(s):
            s = replace(s, **dict(zip(names, inner, strict=True)))  # type: ignore[arg-type]
        return change(s)

    return tuple(map(visit, body))


def loops_of(s: p.Statement) -> p.ThreadLoops | None:
    """The threads that a statement starts, if their code is known."""
    return s if isinstance(s, p.ThreadLoops) else getattr(s, "threads", None)


@memoised
def launches_in(program: p.Program) -> tuple[p.ThreadLoops, ...]:
    return tuple(filter(None, map(loops_of, statements(program.body))))


def has_threads(kernel: p.Kernel) -> bool:
    return any(map(launches_in, kernel.programs))


def is_throughout(kernel: p.Kernel) -> bool:
    """Whether the kernel's entry itself is what the threads run."""
    return any(isinstance(s, p.ThreadLoops) for x in kernel.programs for s in x.body)


def unfolded(kernel: p.Kernel) -> p.Kernel:
    """The kernel with the code of its SIMT functions in place of their summaries."""
    if is_throughout(kernel) or not has_threads(kernel):
        return kernel
    programs = (
        replace(x, body=rebuilt(x.body, lambda s: loops_of(s) or s)) for x in kernel.programs
    )
    return replace(kernel, programs=tuple(programs))


@memoised
def alone(body: p.Body, home: p.Program) -> p.Program:
    """A program of just this part of another."""
    return p.Program(home.core, body, home.buffers)
