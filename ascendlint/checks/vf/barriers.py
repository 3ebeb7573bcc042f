"""Accesses to the same bytes that neither a register nor a `LocalMemBar` puts in order.

Loops are followed for two iterations, and only an overlap that holds whatever the tiling counts.
A store over what an earlier iteration loaded is let pass: vendor kernels reuse scratch that way.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from ascendlint.analysis.scopes import loop_variables
from ascendlint.checks.vf.function import (
    Function,
    Instruction,
    instructions_in,
    is_among,
    reads_and_writes,
)
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term, bounds
from ascendlint.events.program import Block, Body, If, Loop, Operation
from ascendlint.events.regions import Region
from ascendlint.events.registers import FAMILY, UNTRACKED, Mask, Register, RegisterOp
from ascendlint.events.rewrite import Substitution, ideal, variable_set
from ascendlint.events.traverse import statements
from ascendlint.messages import msg

_RULE = "vf/missing-barrier"
_MOST_ACCESSES = 300
_LABELS = {"VEC_STORE": "this stores the same bytes", "VEC_LOAD": "this loads the same bytes"}


class _Access(NamedTuple):
    bit: int
    follows: int  # The bits of the accesses that come before it.
    operation: Operation
    kind: str
    allocation: tuple[Term, Term]
    address: Term
    sure: int  # How many bytes from there it touches if it touches any.
    when: tuple[Term, ...]


def _region(operation: Operation) -> Region:
    return (operation.writes or operation.reads)[0]


def check(function: Function) -> None:
    operations = [s for s in function.instructions if isinstance(s, Operation)]
    uses = Counter(_region(s).place.buffer for s in operations)
    shared = {_region(s).place.buffer for s in operations if s.writes}
    shared = {buffer for buffer in shared if uses[buffer] > 1}
    if shared:
        _Order(function, shared).walk(function.whole.body, {}, Substitution({}), ())


class _Order:
    def __init__(self, function: Function, shared: set[Term]) -> None:
        self.function = function
        self.shared = shared
        self.count = 0
        # By the kind of a later access: the earlier ones that no barrier has ordered before it.
        self.pending: dict[str, list[_Access]] = {kind: [] for kind in _LABELS}
        self.behind = dict.fromkeys(_LABELS, 0)  # Those that barriers have ordered before it.
        self.after: dict[object, int] = {}  # The accesses that a register's value waits for.
        self.stored: dict[object, int] = {}  # Only an access through that register follows these.

    def walk(
        self, body: Body, values: dict[Any, Any], now: Substitution, when: tuple[Term, ...]
    ) -> None:
        for s in body:
            if self.count > _MOST_ACCESSES:
                return
            if isinstance(s, If):
                taken = t.truth(now(s.condition))
                for condition, arm in ((taken, s.then), (t.negate(taken), s.otherwise)):
                    if condition != 0:
                        self.walk(arm, values, now, (*when, condition))
            elif isinstance(s, Loop):
                self._loop(s, values, now, when)
            elif isinstance(s, Block):
                self.walk(s.body, values, now, when)
            elif isinstance(s, RegisterOp) and s.name == "LocalMemBar":
                self._barrier(s.params["before"], s.params["after"])
            elif isinstance(s, RegisterOp) or (isinstance(s, Operation) and s.family == FAMILY):
                self._instruction(s, now, when)

    def _loop(
        self, loop: Loop, outer: dict[Any, Any], now: Substitution, when: tuple[Term, ...]
    ) -> None:
        carried = {c.variable: now(c.first) for c in loop.carried}
        for index in (0, 1):
            values = {**outer, **carried, loop.index: index}
            now = Substitution(values)
            when = (*when, t.truth(now(loop.condition)))
            if when[-1] == 0:
                return
            if index:
                self._barrier("VEC_LOAD", "VEC_STORE")
            self.walk(loop.body, values, now, when)
            carried = {c.variable: now(c.next) for c in loop.carried}

    def _barrier(self, before: str, after: str) -> None:
        for kind, earlier in self.pending.items():
            if after in (kind, "VEC_ALL"):
                for access in earlier:
                    if before in (access.kind, "VEC_ALL"):
                        self.behind[kind] |= access.bit | access.follows
                earlier[:] = [x for x in earlier if before not in (x.kind, "VEC_ALL")]

    def _instruction(self, s: Instruction, now: Substitution, when: tuple[Term, ...]) -> None:
        read, written = reads_and_writes(s)
        streams = [s.params["stream"]] if "stream" in s.params else []
        follows = 0
        if any(isinstance(x, Register) and x.id == UNTRACKED for x in read):
            follows = (1 << self.count) - 1  # It may hold what any load gave.
        for operand in (*read, *written, *streams):
            follows |= self.after.get(_key(operand), 0)
        if isinstance(s, Operation):
            used = [_key(operand) for operand in (*s.params["registers"], *streams)]
            for key in used:
                follows |= self.stored.get(key, 0)
            if _region(s).place.buffer in self.shared:
                follows |= self._access(s, follows, now, when)
            self.stored.update(dict.fromkeys(used, follows))
        for operand in written:
            if isinstance(operand, Register) or bounds(operand.id)[0] > 0:
                self.after[_key(operand)] = follows

    def _access(self, s: Operation, follows: int, now: Substitution, when: tuple[Term, ...]) -> int:
        region = _region(s)
        width = now(region.width)
        if bounds(width)[1] <= 0:
            return 0
        kind = "VEC_STORE" if s.writes else "VEC_LOAD"
        follows |= self.behind[kind]
        is_sure = bool(s.writes) and region.exact and isinstance(width, int)
        access = _Access(
            1 << self.count,
            follows,
            s,
            kind,
            (now(region.place.buffer), now(region.place.slot)),
            ideal(now(region.place.address)),
            width if is_sure else 1,
            (*when, t.gt(width, 0)),
        )
        self.count += 1
        for earlier in reversed(self.pending[access.kind]):
            if not follows & earlier.bit and (overlap := _overlap(earlier, access)) != 0:
                if self._moves_on(earlier.operation, s):
                    reason = "the indices of this gather may reach what an earlier iteration stored"
                    self.function.outcome.give_up(_RULE, s.site.position, reason)
                    continue
                if self._report(earlier, access, overlap):
                    self._barrier(earlier.kind, access.kind)  # One barrier mends all of these.
                break
        self.pending["VEC_STORE"].append(access)
        if s.writes:
            self.pending["VEC_LOAD"].append(access)
        return access.bit | self.behind[kind]

    def _moves_on(self, store: Operation, gather: Operation) -> bool:
        """Whether a loop moves both the indices and the later store, as in packing in place."""
        function, index = self.function, gather.params.get("index")
        if not gather.reads or not isinstance(index, Register):
            return False
        if function.instructions.index(store) < function.instructions.index(gather):
            return False
        moved_by = variable_set(_region(store).place.address)
        shared = (loop for loop in function.loops(store) if loop in function.loops(gather))
        moving = (loop for loop in shared if moved_by & loop_variables(loop))
        inside = (s for loop in moving for s in instructions_in(statements(loop.body)))
        return any(is_among(index, reads_and_writes(s)[1]) for s in inside)

    def _report(self, earlier: _Access, later: _Access, overlap: Term) -> bool:
        name = _region(later.operation).name or _region(earlier.operation).name
        first, second = (x.operation.params["registers"][0].name for x in (earlier, later))
        template = (
            "nothing orders this access to `{0}` after the one before it, since `{1}` and `{2}` "
            "are different registers"
        )
        message = msg(template, name, first, second)
        kinds = earlier.kind, later.kind
        help = msg("put LocalMemBar<MemType::{0}, MemType::{1}>() between them", *kinds)
        when = (*earlier.when, *later.when, overlap)
        other = earlier.operation, _LABELS[earlier.kind]
        return self.function.warn(_RULE, later.operation, message, help, when, other)


def _key(operand: Register | Mask) -> object:
    return type(operand), operand.id


def _overlap(earlier: _Access, later: _Access) -> Term:
    """The condition under which they meet, if the code itself shows that they are meant to."""
    if earlier.allocation != later.allocation:
        return 0
    a, b = earlier.operation, later.operation
    apart = t.sub(later.address, earlier.address)
    # Which bytes an indexed or oddly masked access touches is not known. It is taken to meet only
    # a plain store: one that fills a table, or a background to be patched.
    if not _region(a).exact and (b.writes or not _region(b).exact):
        return 0
    is_patch = b.name == "Scatter" or (b.name == "StoreUnAlign" and a.name == "StoreAlign")
    if not _region(b).exact and not (a.writes and (is_patch or b.reads)):
        return 0
    if not isinstance(apart, Node):
        return int(-later.sure < apart < earlier.sure)
    if is_patch and a.writes and earlier.sure > 1 and t.linear(apart)[0] == 0:
        return t.both(t.ge(apart, 0), t.lt(apart, earlier.sure))
    return 0
