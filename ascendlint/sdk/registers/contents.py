"""Restrictions on what registers hold, where the vector function fills them from constants.

After `Duplicate(index, 3)` every lane of `index` is 3, so a `Scatter` with it stores all its
lanes at one address. Only `Duplicate` and `Arange`, and `Adds` and `Muls` of those, are followed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Final, NamedTuple

from ascendlint.events import terms
from ascendlint.events.program import Body, Check, If, Operation, Requirement, Statement
from ascendlint.events.registers import BLOCK_BYTES, VECTOR_BYTES, Mask, Register, RegisterOp
from ascendlint.events.traverse import bodies, statements
from ascendlint.messages import msg
from ascendlint.sdk import rules

_MOST_STREAMS: Final = 4  # Unaligned registers for loads, and as many for stores.
_BLOCKS: Final = VECTOR_BYTES // BLOCK_BYTES


class Ramp(NamedTuple):
    """Lane i holds `first + i * step`, for i below `lanes`."""

    first: int
    step: int
    lanes: int
    size: int  # Bytes in a lane.

    def values(self, lanes: int) -> list[int]:
        return [self.first + lane * self.step for lane in range(min(lanes, self.lanes))]


_Known = dict[tuple[int, ...], Ramp]  # By a register's storage.


def with_checks(body: Body) -> Body:
    return (*_too_many_streams(body), *_stray_flushes(body), *_visit(body, {}))


def _visit(body: Body, known: _Known) -> Iterator[Statement]:
    for s in body:
        if bodies(s):
            for inner in statements((s,)):
                _forget(inner, known)
            names = ("then", "otherwise") if isinstance(s, If) else ("body",)
            arms = (tuple(_visit(arm, dict(known))) for arm in bodies(s))
            yield replace(s, **dict(zip(names, arms, strict=False)))  # type: ignore[arg-type]
            continue
        if known and isinstance(s, (RegisterOp, Operation)) and (found := [*_breaches(s, known)]):
            yield Check(s.site, s.name, tuple(each._replace(is_warning=True) for each in found))
        made = _ramp(s, known) if isinstance(s, RegisterOp) else None
        _forget(s, known)
        if made and isinstance(s, RegisterOp) and isinstance(s.outputs[0], Register):
            known[s.outputs[0].storage] = made
        yield s


def _forget(s: Statement, known: _Known) -> None:
    if not known:
        return
    written = s.outputs if isinstance(s, RegisterOp) else ()
    if isinstance(s, Operation) and s.reads:
        written = s.params.get("registers", ())
    parts = {part for each in written if isinstance(each, Register) for part in each.storage}
    for storage in [storage for storage in known if parts.intersection(storage)]:
        del known[storage]


def _active_lanes(mask: Mask | None, size: int) -> int:
    """How many leading lanes the mask is known to select."""
    if mask is None:
        return VECTOR_BYTES // size
    is_dense = isinstance(mask.id, int) and -size <= mask.id < 0
    return -(-mask.end // size) if is_dense and isinstance(mask.end, int) else 0


def _ramp(op: RegisterOp, known: _Known) -> Ramp | None:
    result = op.outputs[0] if op.outputs else None
    if not isinstance(result, Register) or "int" not in result.dtype or not op.inputs:
        return None
    if not isinstance(scalar := op.inputs[-1], int) or not result.storage or result.parts > 1:
        return None
    lanes, source = _active_lanes(op.mask, result.size), op.inputs[0]
    before = _held(source, known)
    if op.name == "Duplicate":
        made = Ramp(scalar, 0, lanes, result.size)
    elif op.name == "Arange" and op.params.get("IndexOrder") != "DECREASE_ORDER":
        made = Ramp(scalar, 1, lanes, result.size)
    elif op.name == "Adds" and before:
        made = before._replace(first=before.first + scalar, lanes=min(lanes, before.lanes))
    elif op.name == "Muls" and before:
        made = Ramp(
            before.first * scalar, before.step * scalar, min(lanes, before.lanes), result.size
        )
    else:
        return None
    bits, signed = result.size * 8, result.dtype.startswith("int")
    ends = (made.first, made.first + made.step * (made.lanes - 1))
    return made if all(terms.wrapped(end, bits, signed) == end for end in ends) else None


def _held(register: object, known: _Known) -> Ramp | None:
    """What the register holds, unless it is read with lanes of another width."""
    if not isinstance(register, Register) or not (found := known.get(register.storage)):
        return None
    return found if found.size == register.size else None


def _breaches(s: RegisterOp | Operation, known: _Known) -> Iterator[Requirement]:
    if isinstance(s, RegisterOp):
        if s.name in ("ShiftLeft", "ShiftRight") and (shifts := _held(s.inputs[-1], known)):
            least = min(shifts.values(_active_lanes(s.mask, shifts.size)), default=0)
            message = msg("{0} shifts by {value}, and a negative shift is undefined", s.name)
            if least < 0:
                yield Requirement(rules.ARGUMENT, 0, message, least)
    elif ramp := _held(s.params.get("index"), known):
        yield from _on_indices(s, ramp)


def _on_indices(access: Operation, ramp: Ramp) -> Iterator[Requirement]:
    size, name = access.params["lane"], access.params["index"].name
    lanes = _active_lanes(access.params.get("mask"), max(ramp.size, size))
    if access.name == "GatherB":  # Its indices count bytes, and each fetches a block.
        offsets, size = ramp.values(min(lanes, _BLOCKS)), BLOCK_BYTES
        for offset in [offset for offset in offsets if offset % BLOCK_BYTES][:1]:
            message = msg(
                "`{0}` holds the offset {value}, which is not a multiple of 32 bytes", name
            )
            yield Requirement(rules.ALIGNMENT, 0, message, offset)
    else:
        offsets = [index * size for index in ramp.values(lanes)]
    if access.name == "Scatter" and len(set(offsets)) < len(offsets):
        message = msg(
            "`{0}` repeats an index, so it is not defined which lane {1} stores", name, access.name
        )
        yield Requirement(rules.ARGUMENT, 0, message)
    room = access.reads[0].width if access.reads else None  # Runs of the kernel check a scatter.
    if offsets and isinstance(room, int) and min(offsets) >= room:
        message = msg(
            "every index in `{0}` leads past the end of its buffer, to byte {value} or on", name
        )
        yield Requirement(rules.BOUNDS, 0, message, min(offsets))


def _stray_flushes(body: Body) -> Iterator[Check]:
    """`asc_storeunalign_post` must follow a store, and name the address where that ended."""
    last: dict[int, Operation] = {}
    for s in statements(body):
        if isinstance(s, Operation) and s.writes and "stream" in s.params:
            last[s.params["stream"].id] = s
        if not isinstance(s, RegisterOp) or s.name != "StoreUnAlignPost" or s not in body:
            continue
        stream, message = s.params["stream"], ""
        store = last.get(stream.id)
        if store is None and "end" in s.params:
            message = msg("`{0}` is flushed, but nothing has been stored through it", stream)
        elif store and "end" in s.params and store in body and store.writes[0].exact:
            end = terms.add(store.writes[0].place.address, store.writes[0].width)
            if terms.eq(s.params["end"], end) == 0:
                message = msg(
                    "`{0}` is flushed at another address than where its store ended", stream
                )
        if message:
            yield Check(s.site, s.name, (Requirement(rules.ARGUMENT, 0, message, is_warning=True),))


def _too_many_streams(body: Body) -> Iterator[Check]:
    """An unaligned register is in use from its first call to its last."""
    uses = [
        s
        for s in statements(body)
        if isinstance(s, (RegisterOp, Operation)) and "stream" in s.params
    ]
    last = {s.params["stream"].id: s for s in uses}
    live: dict[bool, set[int]] = {True: set(), False: set()}
    for s in uses:
        stream, same_kind = s.params["stream"].id, live[s.name.startswith("Load")]
        same_kind.add(stream)
        if len(same_kind) > _MOST_STREAMS:
            message = msg(
                "more than {0} unaligned registers of one kind are in use here", _MOST_STREAMS
            )
            yield Check(s.site, s.name, (Requirement(rules.ARGUMENT, 0, message, is_warning=True),))
            return
        if last[stream] is s:
            same_kind.discard(stream)
