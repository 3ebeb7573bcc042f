"""Inputs near a witness under which its fault might be absent, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.fixpoint.guards import amounts
from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.reproducer import FEW_TRIPS, Reproducer, conditions, is_symbolic
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import DIV, FIELD_KINDS, LAUNCH_KINDS, Kind, Term, Var
from ascendlint.events.rewrite import variable_set, variables, walk
from ascendlint.machine.run import Run
from ascendlint.solver.models import Model, nearest

ROUND_SIZE = 128  # The unit in which hosts tend to choose sizes.
_LEAST_UNIT = 8
_CUBE_SIDE = 16
_FAR = 1024
_MENDED_RUNS = 3
_MOST_CHANGES = 6
_MOST_TILES = 2

Variation = tuple[Choice, Term | None]  # With the bound on one input that it stands for, if any.


class Neighbours:
    def __init__(self, explorer: Explorer, case: Reproducer) -> None:
        self._explorer = explorer
        self._case = case
        self._free = case.free(explorer.view)
        self._inputs: Choice = dict(case.witness.inputs)
        self._model = Model(self._inputs | case.witness.used)
        self._trips = case.use_of(case.witness).trips
        self._clean: list[Run] = []  # They wait to be mended.
        self._mended = 0

    def note_clean(self, run: Run) -> None:
        """A run that gets to the place of the fault, and lacks it, is a lead to follow."""
        places = self._case.culprits
        if self._mended < _MENDED_RUNS and places and run.executed.issuperset(places):
            self._mended += 1
            self._clean.append(run)

    def all(self) -> Iterator[Variation]:
        for variation in self._around_witness():
            yield variation
            while self._clean:
                yield from ((x, None) for x in self._mending(self._clean.pop()))

    def _around_witness(self) -> Iterator[Variation]:
        explorer, case, free = self._explorer, self._case, self._free
        inputs, model = self._inputs, self._model
        for bound in case.avoided_by:
            if (found := explorer.aim([bound], start=model, keeps=())) is not None:
                yield found, bound
        longer_tiles = ((inputs | longer, None) for longer in self._longer_tiles())
        if case.long_loops:  # A tiny tile is the likeliest reason.
            yield from longer_tiles
        yield from ((shorter, None) for shorter in self.shorter())
        yield from ((inputs | agreed, None) for agreed in self._agreements())
        for v in variables(*case.spread):
            if v in free and v.kind in LAUNCH_KINDS:
                yield inputs | {v: nearest(v, _FAR * max(model(v), 1))}, None
        for v in variables(*case.more):  # A count of buffers, which makes ids or slots.
            if v in free and v.kind in FIELD_KINDS and model(v) > 4:
                yield inputs | {v: nearest(v, 2)}, t.le(v, 4)
        yield from self._other_ways()
        yield from ((inputs | aligned, None) for aligned in self._aligned())
        yield from longer_tiles
        yield from ((inputs | rounder, None) for rounder in self._rounder())
        taken = sorted({model(v) for v in free} - {0}, reverse=True)[:3]
        fields = [v for v in free if v.kind is not Kind.CORE_COUNT]
        for value in dict.fromkeys((*taken, 2, 3, 1)):
            yield inputs | {v: nearest(v, value) for v in fields}, None
        for step in (1, -1, None):
            for v in free:
                changed = inputs | {v: nearest(v, 0 if step is None else model(v) + step)}
                yield changed, self._bound(v, changed)

    def _bound(self, v: Var, after: Choice) -> Term:
        return t.ge(v, after[v]) if after[v] > self._model(v) else t.le(v, after[v])

    def _other_ways(self) -> Iterator[Variation]:
        """Each arm that the witness never took, and each loop that it passed over."""
        explorer, witness, model = self._explorer, self._case.witness, self._model
        for s in self._case.movable:
            if isinstance(s, p.If):
                missing = [arm for arm in (True, False) if (s, arm) not in witness.arms]
                goals = [t.truth(s.condition) if missing == [True] else t.negate(s.condition)]
                goals = goals if len(missing) == 1 else []
            else:
                goals = [explorer.at_least(s, 1)] if witness.trips.get(s, (1, 1))[0] == 0 else []
            for goal in goals:
                if (found := explorer.aim([*explorer.path(s), goal], start=model)) is not None:
                    changed = [v for v in self._free if found.get(v, model(v)) != model(v)]
                    yield found, self._bound(changed[0], found) if len(changed) == 1 else None

    def _repeats(self) -> list[Term]:
        """That each loop runs as it did, or a few times if it ran more often."""
        trips = self._trips.items()
        return [self._explorer.at_least(s, min(x, FEW_TRIPS)) for s, x in trips if x]

    def shorter(self) -> Iterator[Choice]:
        """Inputs under which the loops that got long are short, and the others run as before."""
        explorer, long = self._explorer, self._case.long_loops
        for loops in (long, *([s] for s in long if long[1:])) if long else ():
            goal = []
            for s in loops:
                few = self._case.enough_trips(s)
                goal += [*explorer.path(s), explorer.at_least(s, few)]
                goal.append(t.negate(explorer.at_least(s, few + 1)))
            if found := explorer.aim(goal, start=self._model, keeps=self._repeats()):
                yield found

    def _mending(self, run: Run) -> Iterator[Choice]:
        """A clean run has often lost a part only by the way: some change may be needless."""
        inputs: Choice = dict(run.inputs)
        changed = [v for v in self._free if v in inputs and inputs[v] != self._model(v)]
        for v in changed if 1 < len(changed) <= _MOST_CHANGES else ():
            yield inputs | {v: self._model(v)}

    def _agreements(self) -> Iterator[Choice]:
        """A field often repeats the number of blocks, as the stride by which cores share a loop.

        The loop's other inputs grow with it, so that each core still repeats as often.
        """
        free, model, count = self._free, self._model, self._explorer.view.core_count
        if count is None or count not in free or len(self._case.witness.cores) < 2:
            return
        for s in filter(is_symbolic, self._case.movable):
            read = set().union(*map(variable_set, conditions([s])))
            fields = [v for v in free if v in read and v.kind in LAUNCH_KINDS and v is not count]
            grown = {v: nearest(v, model(v) * model(count)) for v in fields}
            for v in fields if len(fields) > 1 else ():
                if model(v) != model(count):
                    yield grown | {v: nearest(v, model(count))}

    def _aligned(self) -> Iterator[Choice]:
        """A size that the kernel rounds up in one place and not in another may be sent in units."""
        for node in walk(conditions(self._case.movable)):
            if node.op is DIV and isinstance(unit := node.args[1], int) and unit >= _LEAST_UNIT:
                read = variables(node.args[0])
                if len(read) == 1 and read[0] in self._free:
                    size = self._model(read[0])
                    yield {read[0]: nearest(read[0], size + -size % unit)}

    def _rounder(self) -> Iterator[Choice]:
        """Sizes as hosts choose them, in multiples of a large unit: together, then each alone."""
        model = self._model
        fields = (v for v in self._free if v.kind in FIELD_KINDS)
        sizes = [v for v in fields if v.hi > _FAR and model(v) % ROUND_SIZE]
        if len(sizes) > 1:
            yield {v: nearest(v, model(v) * ROUND_SIZE) for v in sizes}
        for v in sizes[:4]:
            yield {v: nearest(v, model(v) + -model(v) % ROUND_SIZE)}

    def _longer_tiles(self) -> Iterator[Choice]:
        """A tiny tile grows with the totals that it divides, so its loops run as often."""
        model = self._model
        totals: dict[Var, set[Var]] = {}
        for node in walk(conditions(self._case.movable)):
            if node.op is DIV and (tile := node.args[1]) in self._free:
                totals.setdefault(tile, set()).update(amounts([node]))
        tiny = [v for v in totals if v.kind in FIELD_KINDS and model(v) < _CUBE_SIDE < v.hi]
        for tile in sorted(tiny, key=lambda v: (len(totals[v]), v.uid))[:_MOST_TILES]:
            is_loaded = any(v.kind not in LAUNCH_KINDS for v in totals[tile])
            tables = {v for v in self._free if is_loaded and v.kind is Kind.LOADED}
            grown = (v for v in self._free if v in totals[tile] or v in tables)
            yield {v: nearest(v, model(v) * _CUBE_SIDE) for v in grown if v.hi > _FAR}
