"""What hands out on-chip memory: `TPipe`, `TBufPool`, `LocalMemAllocator`, and `TBuf` itself."""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.program import Buffer, PipeOp, QueueOp
from ascendlint.events.regions import Place
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import lifetimes, modes, queue_counts, queues, tensors
from ascendlint.sdk.operands import BLOCK, RAW_POINTER, Operand, local_tensor, place_of, wide
from ascendlint.specialise import types
from ascendlint.specialise.native import Machine, NotUnderstood
from ascendlint.specialise.values import TRUE, VOID, Address, Int, Object, Pointer, Value

_POOL = "AscendC::TBufPool"
_BUFFER = "AscendC::TBuf"
_MOST_POOL_IDS = 16
_HARDWARE = {"BIAS": "BT", "FIXBUF": "FB"}


def _object(value: Value, *classes: str) -> Object:
    if isinstance(value, Object):
        if _POOL in classes and "pool_" in value.fields:  # A class with EXTERN_IMPL_BUFPOOL.
            return _object(value.fields["pool_"], _POOL)
        for qualified in classes:
            if (found := value.base(qualified)) is not None:
                return found
    raise NotUnderstood(getattr(value, "reason", "") or "a buffer or queue is not known")


def _memory_of(machine: Machine, owner: Object) -> str:
    return operands.memory_at(machine, operands.position_name(machine, owner.type.arguments[0]))


def _new_arena(machine: Machine, key: str) -> None:
    """Buffers of one arena never overlap. A reset or a shared pool starts another."""
    number = modes.get(machine, "arenas")
    modes.put(machine, "arenas", terms.add(number, 1))
    modes.put(machine, key, terms.add(number, 1))


def _arena(machine: Machine, key: str) -> int:
    number = modes.get(machine, key)
    return number if isinstance(number, int) else -1


# TPipe


def _rewind(machine: Machine) -> None:
    for key in (*machine.target.memories, "TSCM", "buffers"):
        modes.put(machine, f"used {key}", 0)
    if machine.buffers and machine.buffers[-1].memory != "GM":
        _new_arena(machine, "arena 0")


def create_pipe(a: Arguments) -> None:
    is_alive = modes.get(a.machine, "pipe lives") == 1
    if is_alive and a.name == "Init" and modes.get(a.machine, "used UB") != 0:
        message = "Init is called on a TPipe whose buffers are in use, so it hands them out again"
        a.require(rules.ARGUMENT, 0, message, 0, "call Destroy first", True)
        a.check()
    elif is_alive and a.name != "Init":
        message = (
            "a second TPipe is made while the first is alive, so both hand out the same memory"
        )
        a.require(rules.ARGUMENT, 0, message, 0, "call Destroy on the first", True)
        a.check()
    _rewind(a.machine)
    modes.restore(a.machine)
    modes.put(a.machine, "has_pipe", 1)
    modes.put(a.machine, "pipe lives", 1)
    a.machine.emit(PipeOp(a.site, "create"))


def reset_pipe(a: Arguments) -> None:
    _rewind(a.machine)
    _new_arena(a.machine, "arena 0")
    modes.restore(a.machine)
    a.machine.emit(PipeOp(a.site, "reset"))


def destroy_pipe(a: Arguments) -> None:
    def destroy() -> Value:
        if a.name == "DestroyWithoutPipeAll":
            a.mark()
        a.machine.emit(PipeOp(a.site, "destroy"))
        return VOID

    lives = terms.truth(modes.get(a.machine, "pipe lives"))
    if lives == 1:
        destroy()
    elif lives != 0:
        a.machine.branch(lives, destroy, lambda: VOID)
    modes.put(a.machine, "pipe lives", 0)
    if a.name == "~":
        lifetimes.end_pipe(a)
    else:  # Another `TPipe`, made while this one was alive, has its own counts.
        _rewind(a.machine)


def pipe_pointer(a: Arguments) -> Value:
    """A `TPipe` keeps nothing in itself, so any one will do."""
    type = a.machine.find("AscendC::TPipe")
    return Pointer(a.machine.create(type), types.pointer_to(type))


def _pool(a: Arguments) -> Object | None:
    return a.this.base(_POOL)


def _pool_number(a: Arguments, pool: Object | None) -> int:
    number = 0 if pool is None else a.machine.integer(pool.field("id_"))
    if not isinstance(number, int):
        raise NotUnderstood("which pool this is depends on a condition")
    return number


def _take(a: Arguments, memory: str, size: Term, name: str, from_top: bool = False) -> Term:
    """Take bytes from the pipe or pool that was called, and say where they start."""
    machine, pool = a.machine, _pool(a)
    if pool is not None:
        if (own := _memory_of(machine, pool)) != memory:
            message = msg("`{0}` is in {1}, but its pool is in {2}", name, memory, own)
            a.require(rules.WRONG_MEMORY, 0, message, is_warning=True)
        start, used, length = (
            machine.integer(pool.field(n)) for n in ("start_", "next_", "length_")
        )
        end = terms.add(used, size)
        machine.assign(pool.field("next_"), wide(end))
        message = msg(
            "with `{0}`, buffers take {value} bytes, more than their pool was given", name
        )
        a.require(rules.CAPACITY, terms.le(end, length), message, end, is_warning=True)
        return terms.add(start, used)
    for index, buffer in enumerate(machine.buffers):
        if buffer.kind == "stack" and memory == "UB":  # What was free now overlaps a buffer.
            machine.buffers[index] = buffer._replace(arena=-1)
    key = "used TSCM" if from_top else f"used {memory}"
    start = modes.get(machine, key)
    end = terms.add(start, size)
    modes.put(machine, key, end)
    above = modes.get(machine, "used L1" if from_top else "used TSCM") if memory == "L1" else 0
    tensors.require_room(a, memory, terms.add(end, above), name, start)
    return terms.sub(machine.target.memories["L1"].usable, end) if from_top else start


def _count_buffers(a: Arguments, count: Term, name: str) -> None:
    if (pool := _pool(a)) is not None:
        key, most = (
            f"buffers of pool {_pool_number(a, pool)}",
            a.machine.integer(pool.type.arguments[1]),
        )
        modes.put(a.machine, key, total := terms.add(modes.get(a.machine, key), count))
        message = msg("with `{0}`, the pool has {value} buffers; its type allows {1}", name, most)
        help = "raise the second template argument of TBufPool"
        a.require(rules.TOO_MANY_BUFFERS, terms.le(total, most), message, total, help, True)
    else:
        total = terms.add(modes.get(a.machine, "used buffers"), count)
        modes.put(a.machine, "used buffers", total)
        most = a.facts("queues")["most_buffers"]
        message = msg("with `{0}`, the TPipe has {value} buffers; it can hold {1}", name, most)
        help = "slice one TBuf in place of several"
        a.require(rules.TOO_MANY_BUFFERS, terms.le(total, most), message, total, help)


def _allocate(
    a: Arguments, owner: Object, memory: str, start: Term, size: Term, queue: int
) -> Place:
    machine = a.machine
    kind = "queue" if queue >= 0 else "buffer"
    arena = _arena(machine, f"arena {_pool_number(a, _pool(a))}") if a.has("length") else -1
    buffer = Buffer(a.call.text(0), memory, kind, a.site.position, queue, arena=arena)
    machine.buffers.append(buffer)
    place = Place(memory, len(machine.buffers) - 1, 0, start, size)
    machine.assign(owner.field("at_"), Address(place, RAW_POINTER))
    lifetimes.note_buffer(a, len(machine.buffers) - 1)
    machine.prefer_unrolling()
    a.check()
    return place


def _require_as_configured(a: Arguments, queue: Object, given: dict[str, Term]) -> None:
    """A `TQueConfig` may fix the length and the number of a queue's buffers; 0 leaves one open."""
    config = queue.type.arguments[-1]
    if isinstance(config, Value) and isinstance(config := operands.pointee(config), Object):
        for name, value in given.items():
            fixed = a.machine.integer(config.field(name))
            if isinstance(value, int) and fixed not in (0, value):
                message = msg(
                    "InitBuffer is given {0}, but the queue's `{1}` is {2}", value, name, fixed
                )
                a.require(rules.ARGUMENT, 0, message, is_warning=True)


def init_buffer(a: Arguments) -> Value:
    machine, name = a.machine, a.call.text(0)
    owner = _object(a.value("buffer"), *queues.CLASSES, _BUFFER)
    size = terms.align_up(a.integer("length"), BLOCK)
    count = a.integer("count", 1)
    _count_buffers(a, count, name)
    _require_as_configured(a, owner, {"bufferLen": a.integer("length"), "bufferNumber": count})
    if owner.type.qualified == _BUFFER:
        memory = _memory_of(machine, owner)
        _allocate(a, owner, memory, _take(a, memory, terms.mul(size, count), name), size, -1)
        return TRUE
    number = queues.number_of(machine, owner)
    queue = machine.queues[number] = machine.queues[number]._replace(name=name)
    start = _take(a, queue.memory, terms.mul(size, count), name, queue.positions[1] == "TSCM")
    place = _allocate(a, owner, queue.memory, start, size, number)
    machine.emit(QueueOp(a.site, "init", number, place, count, name=name))
    queue_counts.note_slots(machine, number, count)
    if (pool := _pool(a)) is not None:
        notes = pool.notes = pool.notes or {}
        notes["queues"] = (*notes.get("queues", ()), number)
    return TRUE


def init_buffer_at(a: Arguments) -> Value:
    """Each slot comes as an (address, length) tuple. They must be evenly spaced."""
    machine = a.machine
    owner = _object(a.value("buffer"), *queues.CLASSES)
    get = machine.find("AscendC::__ascendlint_address_and_length")
    slots = [machine.call(get, [given]) for given in a.call.arguments[1:]]
    starts = [machine.integer(machine.member(slot, "bufferAddr")) for slot in slots]
    size = machine.integer(machine.member(slots[0], "dataLen"))
    pitch = terms.sub(starts[1], starts[0]) if len(starts) > 1 else size
    if any(start != terms.add(starts[0], terms.mul(pitch, i)) for i, start in enumerate(starts)):
        raise NotUnderstood("the slots of a queue are not evenly spaced")
    number = queues.number_of(machine, owner)
    place = _allocate(a, owner, machine.queues[number].memory, starts[0], size, number)
    owner.notes = {"pitch": pitch}
    machine.emit(QueueOp(a.site, "init", number, place, len(slots), name=a.call.text(0)))
    queue_counts.note_slots(machine, number, len(slots))
    return TRUE


# Pools


def create_pool(a: Arguments) -> None:
    position = operands.position_name(a.machine, a.this.type.arguments[0])
    if operands.memory_at(a.machine, position) not in ("UB", "L1"):
        message = msg("a pool of buffers must be in UB or L1, but this one is at {0}", position)
        a.require(rules.WRONG_MEMORY, 0, message, is_warning=True)
        a.check()
    number = terms.add(modes.get(a.machine, "pools"), 1)
    modes.put(a.machine, "pools", number)
    a.machine.assign(a.this.field("id_"), wide(number))


def _require_pool_ids(a: Arguments, pool: Object) -> None:
    """A pool that is cut from another takes its buffer ids from that one."""
    machine, wanted = a.machine, a.machine.integer(pool.type.arguments[1])
    most: Term = _MOST_POOL_IDS
    if (parent := _pool(a)) is not None:
        key = f"buffers of pool {_pool_number(a, parent)}"
        used = 0 if a.has("shared") else modes.get(machine, key)
        most = terms.sub(machine.integer(parent.type.arguments[1]), used)
    if isinstance(most, int) and pool is a.value("pool"):  # A kernel's own pool has no limit.
        message = msg(
            "the type of `{0}` allows {value} buffers; at most {1} are left", a.call.text(0), most
        )
        a.require(rules.TOO_MANY_BUFFERS, terms.le(wanted, most), message, wanted, is_warning=True)


def init_pool(a: Arguments) -> Value:
    machine = a.machine
    pool = _object(a.value("pool"), _POOL)
    length = terms.align_up(a.integer("length"), BLOCK)
    key = f"arena {_pool_number(a, pool)}"
    _require_pool_ids(a, pool)
    if a.has("shared"):
        shared = _object(a.value("shared"), _POOL)
        if (own := _memory_of(machine, pool)) != (other := _memory_of(machine, shared)):
            message = msg("`{0}` is in {1}, but its pool is in {2}", a.call.text(0), own, other)
            a.require(rules.WRONG_MEMORY, 0, message, is_warning=True)
        start, most = (machine.integer(shared.field(name)) for name in ("start_", "length_"))
        message = msg(
            "`{0}` takes {value} bytes, more than the pool that it shares", a.call.text(0)
        )
        a.require(rules.CAPACITY, terms.le(length, most), message, length, is_warning=True)
        _new_arena(machine, key)
    else:
        start = _take(a, _memory_of(machine, pool), length, a.call.text(0))
        modes.put(machine, key, modes.get(machine, f"arena {_pool_number(a, _pool(a))}"))
    modes.put(machine, f"buffers of pool {_pool_number(a, pool)}", 0)
    for name, value in (("start_", start), ("next_", 0), ("length_", length)):
        machine.assign(pool.field(name), wide(value))
    a.check()
    return TRUE


def reset_pool(a: Arguments) -> None:
    pool = _object(a.this, _POOL)
    number = _pool_number(a, pool)
    a.machine.assign(pool.field("next_"), wide(0))
    modes.put(a.machine, f"buffers of pool {number}", 0)
    _new_arena(a.machine, f"arena {number}")
    lifetimes.reset_pool(a)
    owned = tuple(dict.fromkeys((pool.notes or {}).get("queues", ())))
    a.machine.emit(PipeOp(a.site, "reset", number, owned))


# TBuf


def _elements(a: Arguments, place: Place) -> Operand:
    element = operands.plain_element(a.type_argument())
    return Operand(place, element, operands.element_bits(a.machine, element))


def get(a: Arguments) -> Value:
    lifetimes.require_pipe(a)
    place = place_of(a.this.field("at_"))
    end: Term = -1
    if a.has("count") and place.memory:
        offset = a.integer("offset", 0)
        end = terms.add(offset, _elements(a, place).bytes(a.integer("count")))
        name = operands.value_name(a.this)
        message = msg("{0} asks for bytes up to {value}, past the end of `{1}`", a.name, name)
        a.require(rules.BOUNDS, terms.le(end, place.size), message, end, is_warning=True)
        a.check()
        place = place.moved(offset)
    made = local_tensor(a.machine, a.type_argument(), place, end)
    made.name = operands.value_name(a.this)
    return made


def free_ub(a: Arguments, name: str) -> Place:
    """All of UB that the pipe has not given out. Until it gives out more, this is one buffer."""
    machine, start = a.machine, modes.get(a.machine, "used UB")
    arena = _arena(machine, "arena 0")
    same = (i for i, x in enumerate(machine.buffers) if (x.kind, x.arena) == ("stack", arena))
    index = next(same, None) if arena >= 0 else None
    if index is None:
        index = len(machine.buffers)
        machine.buffers.append(Buffer(name, "UB", "stack", a.site.position, arena=arena))
    return Place("UB", index, 0, start, terms.sub(a.facts("vector")["free_ub_end"], start))


def pop_stack(a: Arguments) -> Value:
    machine, place = a.machine, free_ub(a, a.call.text(0))
    owner = _object(a.value("tensor"), operands.LOCAL, _BUFFER)
    machine.assign(owner.field("at_"), Address(place, RAW_POINTER))
    return TRUE


def absolute_tensor(a: Arguments) -> Value:
    memory = operands.memory_at(a.machine, a.enum("position"))
    size = _elements(a, operands.NOWHERE).bytes(a.integer("count"))
    at = _elements(a, operands.NOWHERE).bytes(a.integer("offset"))
    place = tensors.static_place(a, "", memory, at, size, -1)
    return local_tensor(a.machine, a.type_argument(), place)


# LocalMemAllocator


def create_allocator(a: Arguments) -> None:
    places = modes.numbered(a.machine, "allocators")
    number = places.setdefault(a.site.position, len(places) + 1)
    key = f"allocator of {operands.enum_name(a.this.type.arguments[0])}"
    if isinstance(earlier := modes.get(a.machine, key), int) and earlier not in (0, number):
        message = (
            "this is a second LocalMemAllocator of one memory, so both hand out the same bytes"
        )
        a.require(rules.ARGUMENT, 0, message, is_warning=True)
        a.check()
    modes.put(a.machine, key, number)
    _new_arena(a.machine, "arena static")
    a.this.notes = {"arena": _arena(a.machine, "arena static")}


def allocate(a: Arguments) -> Value:
    machine, written = a.machine, a.call.template_arguments
    hardware = operands.enum_name(a.this.type.arguments[0])
    memory = _HARDWARE.get(hardware, hardware)
    if isinstance(written[0], Int):
        named = operands.memory_at(machine, operands.position_name(machine, written[0]))
        message = msg(
            "Alloc is asked for a tensor in {0}, but its allocator hands out {1}", named, memory
        )
        a.require(rules.WRONG_MEMORY, int(named == memory), message, is_warning=True)
        a.check()
    count = a.integer("count") if a.has("count") else machine.integer(written[-1])
    size = _elements(a, operands.NOWHERE).bytes(count)
    start = machine.integer(a.this.field("next_"))
    machine.assign(a.this.field("next_"), wide(terms.add(start, size)))
    machine.prefer_unrolling()
    place = tensors.static_place(a, "", memory, start, size, (a.this.notes or {}).get("arena", -1))
    return local_tensor(machine, a.type_argument(), place)


def allocator_cursor(a: Arguments) -> Value:
    return Int(terms.wrap(a.machine.integer(a.this.field("next_")), 32, False), types.UINT32)
