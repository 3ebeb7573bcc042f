"""Random event programs: correct idioms of synchronisation, with a few calls changed or dropped."""

import random
from itertools import count

from ascendlint import sdk
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.events.regions import Place, Region
from ascendlint.positions import Position, Site

TILE = 256
PIPES = ("MTE2", "V", "MTE3", "S")


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = count(1)
        self.inputs = [variable(name, Kind.INPUT, 0, 1000) for name in "nm"]
        self.switch = variable("on", Kind.INPUT, 0, 1)
        self.faults = self.random.choice((0, 0, 0.04, 0.1))
        self.buffers, self.queues = [], []
        self.ids = count()

    def site(self):
        return Site(Position("random.cpp", next(self.numbers), 1))

    def kernel(self):
        body = [p.PipeOp(self.site(), "create")]
        for _ in range(self.random.choice((1, 1, 2))):
            idioms = (self.primed, self.guarded, self.queued, self.toggled, self.loose, self.locked)
            body += self.random.choice((*idioms, self.counted))()
        program = p.Program("aiv", self.spoiled(body), tuple(self.buffers), tuple(self.queues))
        target = sdk.load_target(self.random.choice(("2201", "3510")))
        auto_sync = self.random.random() < 0.5
        return p.Kernel(
            "random", self.site().position, target, auto_sync, "AIV_ONLY", "", (program,)
        )

    def spoiled(self, body):
        found = []
        for s in body:
            if isinstance(s, p.If):
                s.then, s.otherwise = self.spoiled(s.then), self.spoiled(s.otherwise)
            elif isinstance(s, p.Loop):
                s.body = self.spoiled(s.body)
            elif getattr(s, "result", None) is None and self.random.random() < self.faults:
                change = self.random.randrange(3)
                if change == 0:
                    continue
                if change == 1:
                    s = p.If(self.site(), self.condition(), (s,))
                elif found and getattr(found[-1], "result", None) is None:
                    found.insert(-1, s)
                    continue
            found.append(s)
        return tuple(found)

    def condition(self):
        n, m = self.inputs
        return self.random.choice(
            (t.truth(self.switch), t.gt(n, 1), t.lt(n, m), t.eq(t.mod(m, 2), 0))
        )

    def buffer(self, slots, queue=-1):
        number = len(self.buffers)
        kind = "queue" if queue >= 0 else "buffer"
        self.buffers.append(
            p.Buffer(f"b{number}", "UB", kind, self.site().position, queue, arena=0)
        )
        size = TILE if queue >= 0 else slots * TILE
        return Place("UB", number, 0, number * 4 * TILE, size)

    def access(self, pipe, reads=None, writes=None):
        regions = [() if x is None else (Region(x, TILE, name="tile"),) for x in (reads, writes)]
        return p.Operation(self.site(), "Work", "vector", pipe, *regions)

    def loop(self, trips, build, carried=lambda index: ()):
        index = variable("i", Kind.LOOP, 0, 1000, serial=next(self.numbers))
        body = tuple(build(index))
        label = next(self.numbers)
        return p.Loop(self.site(), label, index, t.lt(index, trips), body, carried(index), trips)

    def nest(self, build):
        """One loop or two. `build` gets the position, the total, and the tests for the ends."""
        n, m = self.inputs
        if self.random.random() < 0.6:
            return self.loop(n, lambda i: build(i, n, t.eq(i, 0), t.eq(i, t.sub(n, 1))))

        def inner(i, j):
            first = t.both(t.eq(i, 0), t.eq(j, 0))
            last = t.both(t.eq(i, t.sub(n, 1)), t.eq(j, t.sub(m, 1)))
            return build(t.add(t.mul(i, m), j), t.mul(n, m), first, last)

        return self.loop(n, lambda i: [self.loop(m, lambda j: inner(i, j))])

    def fence(self, source, destination):
        return [x(self.site(), source, destination, 5) for x in (p.SetFlag, p.WaitFlag)]

    def hand_over(self, a, b, place):
        return [self.access(a, writes=place), *self.fence(a, b), self.access(b, reads=place)]

    def primed(self):
        (a, b), depth = self.random.sample(PIPES, 2), self.random.choice((1, 2, 2, 3))
        ring = self.buffer(depth)
        start = self.random.choice((0, 0, self.inputs[1]))

        def build(k, total, first, last):
            side = t.mod(t.add(k, start), depth)
            work = self.hand_over(a, b, ring.moved(t.mul(side, TILE)))
            return [p.WaitFlag(self.site(), b, a, side), *work, p.SetFlag(self.site(), b, a, side)]

        primes = [p.SetFlag(self.site(), b, a, id) for id in range(depth)]
        return [
            *primes,
            self.nest(build),
            *(p.WaitFlag(self.site(), b, a, x) for x in range(depth)),
        ]

    def guarded(self):
        (a, b), depth = self.random.sample(PIPES, 2), self.random.choice((1, 1, 2))
        ring = self.buffer(depth)

        def build(k, total, first, last):
            side = t.mod(k, depth)
            waits = t.negate(first) if depth == 1 else t.ge(k, depth)
            sets = t.negate(last) if depth == 1 else t.lt(t.add(k, depth), total)
            return [
                p.If(self.site(), waits, (p.WaitFlag(self.site(), b, a, side),)),
                *self.hand_over(a, b, ring.moved(t.mul(side, TILE))),
                p.If(self.site(), sets, (p.SetFlag(self.site(), b, a, side),)),
            ]

        return [self.nest(build)]

    def toggled(self):
        a, b = self.random.sample(PIPES, 2)
        ring, side = self.buffer(2), variable("side", Kind.LOOP, 0, 1, serial=next(self.numbers))
        tests = []

        def build(i):
            tests.append(self.random.choice((self.condition(), t.ne(t.mod(i, 3), 1), t.lt(i, 2))))
            work = self.hand_over(a, b, ring.moved(t.mul(side, TILE)))
            work = (p.WaitFlag(self.site(), b, a, side), *work, p.SetFlag(self.site(), b, a, side))
            return [p.If(self.site(), tests[0], work)]

        def carried(i):
            return (p.Carried(side, 0, t.ite(tests[0], t.sub(1, side), side)),)

        primes = [p.SetFlag(self.site(), b, a, id) for id in range(2)]
        loop = self.loop(self.inputs[0], build, carried)
        return [*primes, loop, *(p.WaitFlag(self.site(), b, a, id) for id in range(2))]

    def counted(self):
        """A `uint8_t` counter that is about to wrap picks the id, which may be past the last."""
        (a, b), depth = self.random.sample(PIPES, 2), self.random.choice((2, 2, 3))
        start, first_id = self.random.choice((0, 253, 254, 255)), self.random.choice((0, 0, 0, 7))
        ring = self.buffer(depth)
        counter = variable("counter", Kind.LOOP, 0, 255, serial=next(self.numbers))
        is_carried, total = self.random.random() < 0.5, self.inputs[0]

        def build(i):
            side = t.mod(counter if is_carried else t.wrap(t.add(i, start), 8, False), depth)
            wait, signal = (
                x(self.site(), b, a, t.add(side, first_id)) for x in (p.WaitFlag, p.SetFlag)
            )
            return [
                p.If(self.site(), t.ge(i, depth), (wait,)),
                *self.hand_over(a, b, ring.moved(t.mul(side, TILE))),
                p.If(self.site(), t.lt(t.add(i, depth), total), (signal,)),
            ]

        carried = (p.Carried(counter, start, t.wrap(t.add(counter, 1), 8, False)),)
        return [self.loop(total, build, lambda i: carried * is_carried)]

    def queued(self):
        (a, b), slots = (
            self.random.choice((("MTE2", "V"), ("V", "MTE3"))),
            self.random.choice((1, 2)),
        )
        queue, ahead = len(self.queues), slots == 2 and self.random.random() < 0.5
        self.queues.append(p.Queue(f"q{queue}", "UB", a, b, slots, ("", ""), self.site().position))
        first_slot = self.buffer(slots, queue)

        def step(take, pipe, give):
            slot = variable("slot", Kind.RESULT, 0, slots, serial=next(self.numbers))
            place = first_slot._replace(slot=slot, base=t.add(first_slot.base, t.mul(slot, TILE)))
            work = self.access(pipe, writes=place) if pipe == a else self.access(pipe, reads=place)
            took = p.QueueOp(self.site(), take, queue, result=slot)
            return took, work, p.QueueOp(self.site(), give, queue, place)

        def build(k, total, first, last):
            fill = step("alloc", a, "enque")
            fills = [p.If(self.site(), t.negate(last), fill)] if ahead else fill
            early = [p.If(self.site(), first, step("alloc", a, "enque"))] if ahead else []
            return [*early, *fills, *step("deque", b, "free")]

        return [p.QueueOp(self.site(), "init", queue, first_slot, slots), self.nest(build)]

    def locked(self):
        a, b = self.random.sample(PIPES[:3], 2)
        ring = self.buffer(2)

        def build(k, total, first, last):
            side = t.mod(k, 2)
            place, found = ring.moved(t.mul(side, TILE)), []
            for pipe, work in ((a, self.access(a, writes=place)), (b, self.access(b, reads=place))):
                lock, unlock = (p.MutexOp(self.site(), x, pipe, side) for x in ("lock", "unlock"))
                found += [lock, work, unlock]
            return found

        return [self.nest(build)]

    def loose(self, depth=2, places=None, index=0):
        """Accesses, fences and barriers in no pattern."""
        places = places or [self.buffer(4), self.buffer(4)]
        found = []
        for _ in range(self.random.randint(2, 5)):
            kind = self.random.randrange(8 if depth else 6)
            if kind < 2:
                offset = self.random.choice((0, 1, t.mod(index, 2), t.minimum(index, 3)))
                place = self.random.choice(places).moved(t.mul(offset, TILE))
                found.append(
                    self.access(self.random.choice(PIPES), *[place, None][:: (-1) ** kind])
                )
            elif kind < 5:
                found += self.fence(*self.random.sample(PIPES, 2))
            elif kind == 5:
                found.append(p.Barrier(self.site(), self.random.choice(("ALL", "ALL", *PIPES[:3]))))
            elif kind == 6:
                test = self.random.choice((self.condition(), t.truth(index), self.condition()))
                arms = [tuple(self.loose(depth - 1, places, index)) for _ in range(2)]
                found.append(p.If(self.site(), test, *arms[: self.random.randint(1, 2)]))
            else:
                trips = self.random.choice(self.inputs)
                found.append(self.loop(trips, lambda i: self.loose(depth - 1, places, i)))
        return found
