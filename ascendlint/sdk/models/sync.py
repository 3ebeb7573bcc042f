"""Flags, barriers, id pools and mutexes within a core; flags and barriers between cores."""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import Barrier, CrossFlag, IdOp, MutexOp, SetFlag, SyncAll, WaitFlag
from ascendlint.events.regions import NO_SIZE
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes, scratch
from ascendlint.sdk.operands import BLOCK, enum_name, pointee
from ascendlint.sdk.tables import words
from ascendlint.specialise import types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import VOID, Int, Object, Value

_PIPES = {0: "S", 1: "V", 2: "M", 3: "MTE1", 4: "MTE2", 5: "MTE3", 6: "ALL", 10: "FIX"}
_MUTEX_IDS = 28


def _pipe_of(a: Arguments, value: Value) -> str:
    number = a.machine.integer(value)
    if not isinstance(number, int) or number not in _PIPES:
        raise NotUnderstood(msg("the pipe of `{0}` is not a constant", a.call.name))
    return _PIPES[number]


def _pipe(a: Arguments, name: str = "pipe") -> str:
    return _pipe_of(a, a.value(name))


def _event(a: Arguments) -> tuple[str, str]:
    if a.call.this is not None and a.this.type.qualified == "AscendC::TQueSync":
        return _pipe_of(a, a.this.type.arguments[0]), _pipe_of(a, a.this.type.arguments[1])
    event = a.find("event")
    if event is None:
        return _pipe(a, "source"), _pipe(a, "destination")
    source, _, destination = enum_name(event).partition("_")
    if not destination:
        raise NotUnderstood(msg("the event of `{0}` is not a constant", a.call.name))
    return source, destination


def flag(a: Arguments) -> None:
    event = _event(a)
    if event not in a.machine.target.cores[a.machine.core].dropped_events:
        kind = SetFlag if a.row.get("action") == "set" else WaitFlag
        a.machine.emit(kind(a.site, *event, a.integer("id")))


def barrier(a: Arguments) -> None:
    pipe = _pipe(a)
    if pipe == "ALL" or pipe in a.machine.target.cores[a.machine.core].pipes:
        a.machine.emit(Barrier(a.site, pipe))


def steps(a: Arguments) -> None:
    """A call that is nothing but the synchronisation in its row."""
    a.hidden(a.row.get("after", ()))


def event_id(a: Arguments) -> Value | None:
    action = a.row.options["action"]
    is_mutex = a.row.get("mutex", False)
    source, destination = ("", "") if is_mutex else _event(a)
    if action == "release":
        a.machine.emit(IdOp(a.site, action, source, destination, a.integer("id")))
        return None
    count = _MUTEX_IDS if is_mutex else a.machine.target.flag_ids
    result = a.machine.fresh(f"{a.call.name}()", Kind.RESULT, 0, count - 1)
    a.machine.emit(IdOp(a.site, action, source, destination, 0, result))
    return Int(result, types.UINT8 if is_mutex else types.INT8)


def _require_one_mode(a: Arguments, key: str, blocks: int) -> None:
    """The state is 0 until the first lock, and then 1 more than its `blocks`."""
    if a.row.options["action"] == "lock":
        modes.put(a.machine, key, blocks + 1)
        return
    is_same = terms.ne(modes.get(a.machine, key), 2 - blocks)
    a.require(rules.ARGUMENT, is_same, "asc_unlock has another mode than its asc_lock", 0, "", True)
    a.check()


def mutex(a: Arguments) -> None:
    pipe = _pipe(a)
    if "mutex_ids" in a.facts("flags") and pipe in a.machine.target.cores[a.machine.core].pipes:
        blocking = a.constant("mode", 0) == 0
        if a.written.startswith("asc_") and isinstance(number := a.integer("id"), int):
            _require_one_mode(a, f"mutex {number} blocks", int(blocking))
        a.machine.emit(MutexOp(a.site, a.row.options["action"], pipe, a.integer("id"), blocking))


def cross_flag(a: Arguments) -> None:
    action = a.row.options["action"]
    blocks_issue = action == "wait" and a.facts("cross_core").get("wait_blocks_issue")
    pipe = "S" if blocks_issue else _pipe(a)
    by_name = dict(zip(words(a.row.get("names")), a.row.get("modes", ()), strict=False))
    mode = a.constant("mode", by_name.get(a.written))
    a.machine.emit(CrossFlag(a.site, action, mode, pipe, a.integer("id")))


def cross_message(a: Arguments) -> Value:
    """The word that `ffts_cross_core_sync` takes: the mode in bits 4 and 5, the id from bit 8."""
    mode, flag_id = terms.mod(a.integer("mode"), 4), terms.mod(a.integer("id"), 16)
    return Int(terms.combine(1, ((mode, 16), (flag_id, 256))), types.UINT16)


def cross_set_by_message(a: Arguments) -> None:
    word = a.integer("message")
    mode = terms.mod(terms.div(word, 16), 4)
    if not isinstance(mode, int):
        raise NotUnderstood("the mode of a cross-core flag is not a constant")
    a.machine.emit(CrossFlag(a.site, "set", mode, _pipe(a), terms.mod(terms.div(word, 256), 16)))


def _require_counters(a: Arguments, role: str, count: Term) -> None:
    """A workspace holds a block for each counter. Only one of a constant size is judged."""
    tensor = a.tensor(role)
    if tensor.memory and tensor.place.size != NO_SIZE and isinstance(tensor.length, int):
        least = terms.mul(count, BLOCK)
        message = msg(
            "{0} needs {value} bytes of scratch, and `{1}` has fewer", a.call.name, tensor.name
        )
        a.require(rules.SCRATCH, terms.ge(tensor.length, least), message, least, is_warning=True)


def sync_all(a: Arguments) -> None:
    vector_only = a.constant("vectorOnly", 1) != 0
    if vector_only and a.machine.core == "aic" and (a.has("gm") or a.facts("registers")):
        return
    params: dict[str, object] = {}
    if isinstance(config := pointee(a.find("config") or VOID), Object):
        params["trigger"] = _pipe_of(a, config.field("triggerPipe"))
        params["wait"] = _pipe_of(a, config.field("waitPipe"))
    if a.has("gm"):
        cores = params["cores"] = a.integer("cores")
        if a.machine.core != "aic":  # Every core's counter is copied into it.
            blocks = a.machine.core_count() if cores == 0 else cores
            scratch.require_size(a, a.tensor("ub"), terms.mul(blocks, BLOCK))
            _require_counters(a, "gm", blocks)
            a.check()
    a.machine.emit(SyncAll(a.site, vector_only, a.has("gm"), params))


def handshake(a: Arguments) -> None:
    """`IBSet`, `IBWait` and their kin poll GM between two full barriers."""
    if a.machine.core == "aic":
        return
    a.hidden(["ALL"])
    polled = a.tensor("ub").region(BLOCK, alignment=BLOCK, exact=False)
    cores = a.machine.core_count()
    if a.has("block"):  # Each event has a counter for each core.
        place = terms.add(terms.mul(cores, a.integer("id")), a.integer("block"))
        _require_counters(a, "gm", terms.add(place, 1))
    else:
        _require_counters(a, "gm", cores)
        _require_counters(a, "ub", terms.add(cores, 1))
    a.emit("summary", "MTE2", (), (polled,), {})
    a.mark(a.name, **{name: a.integer(name) for name in ("block", "id") if a.has(name)})
    a.hidden(["ALL"])


def preload_code(a: Arguments) -> None:
    """The length counts units of 2 KiB, and must stay below the size of the core's cache."""
    if isinstance(length := a.integer("length"), int):
        most = 7 if a.machine.core == "aiv" else 15
        message = msg("`preFetchLen` of {0} is {value}, outside 0..{1}", a.call.name, most)
        a.require(rules.ARGUMENT, int(0 <= length <= most), message, length, is_warning=True)
        a.check()


def clean_cache(a: Arguments) -> None:
    place = a.tensor("at").place if a.is_memory("at") else None
    a.mark("DataCacheCleanAndInvalid", place=place, entire=a.constant("entire", 0))
