"""Inputs found by changing those of earlier runs, for code that the solver cannot aim at.

A run is worth changing again if it went somewhere new: into an arm, or round a loop more often.
The choices come from a generator with a fixed seed, so a search always repeats.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from random import Random

from ascendlint.analysis.overlap import ROOMY
from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.neighbours import ROUND_SIZE
from ascendlint.events import program as p
from ascendlint.events.nodes import FIELD_KINDS, Kind, Var
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.machine.run import Run
from ascendlint.machine.survey import Access, Survey
from ascendlint.solver.models import nearest

_PATIENCE = 40  # Runs in a row that go nowhere new.
_SHORT = 200  # Steps. Of longer runs, the shorter and the newer are changed more often.
_ENOUGH_TRIPS = 3  # With two buffers, the third trip is the first that uses one again.
_SIZES = (1, 2, 3, 4, 8, 16, 64, 256)


def fuzz(explorer: Explorer, about: Survey) -> Iterator[Run]:
    random = Random(len(about.order))
    seen: set[object] = set()
    parents = [run for run in list(explorer.runs.values()) if _goes_further(run, seen)]
    barren = 0
    while parents and barren < _PATIENCE:
        (parent,) = random.choices(
            parents, [at / (run.work + _SHORT) for at, run in enumerate(parents, 1)]
        )
        inputs = _changed(parent, _deciding(explorer, about, parent, seen), random)
        run = explorer.run(inputs, about.program) if explorer.allows(inputs) else None
        barren += 1
        if run is not None and _goes_further(run, seen):
            parents.append(run)
            barren = 0
        if run is not None:
            yield run


def roomier(explorer: Explorer, accesses: Iterable[Access], runs: list[Run]) -> Iterator[Choice]:
    """The inputs of these runs, with sizes in large units, and with wide strides and offsets."""
    random = Random(len(runs))
    regions = [access.region for access in accesses]
    lengths = [x.width for x in regions] + [times for x in regions for times, _ in x.dims]
    around = explorer.loops(*(access.whole for access in accesses))
    counted = set(variables(*lengths, *(loop.condition for loop in around)))
    for run in runs:
        fields = [
            v
            for v, value in run.used.items()
            if v.kind in FIELD_KINDS and v.hi >= ROOMY and not explorer.view.is_stated(v)
            if value >= 0 and not v.is_real
        ]
        tests = (s.condition for s, _ in run.arms if isinstance(s, (p.If, p.Loop)))
        tested = set(variables(*tests))
        scaled = {v: nearest(v, run.used[v] * ROUND_SIZE) for v in fields if v not in tested}
        rounded = {v: nearest(v, run.used[v] * ROUND_SIZE) for v in fields if v in counted}
        strides = (v for v in scaled if v not in counted)
        wide = {v: nearest(v, ROUND_SIZE * random.randrange(64, 512)) for v in strides}
        single = ({v: x} for v, x in list(rounded.items())[:4])
        for changes in (wide, rounded | wide, rounded | scaled, *single):
            if changes and explorer.allows(inputs := dict(run.inputs) | changes):
                yield inputs


def _goes_further(run: Run, seen: set[object]) -> bool:
    trips = ((loop, min(most, _ENOUGH_TRIPS)) for loop, (_, most) in run.trips.items() if most > 1)
    before = len(seen)
    seen.update(run.arms, run.touched, (("trips", *x) for x in trips))
    return len(seen) > before and not run.is_excluded


def _deciding(explorer: Explorer, about: Survey, run: Run, seen: set[object]) -> list[Var]:
    """The inputs of the branches and loops at which the run left something unseen."""
    found: list[Var] = []
    for s in about.of_kind(p.If, p.Loop):
        if isinstance(s, p.Loop):
            is_open = s in run.trips and ("trips", s, _ENOUGH_TRIPS) not in seen
        else:
            is_open = any(
                (s, not arm) in run.arms and (s, arm) not in seen and about.arm_holds[s, arm]
                for arm in (True, False)
            )
        if is_open:
            found += sorted(variable_set(s.condition) & run.used.keys(), key=lambda v: v.uid)
    fixed = (Kind.CORE_INDEX, Kind.SUB_CORE, Kind.CORE_COUNT)
    return [
        v
        for v in found or run.used
        if v.kind not in fixed and not v.is_real and not explorer.view.is_stated(v)
    ]


def _changed(run: Run, free: list[Var], random: Random) -> Choice:
    inputs = dict(run.inputs)
    for v in random.choices(free, k=random.choice((1, 1, 2, 3))) if free else ():
        now = run.used[v]
        values = (now + 1, now * 2, now * 3, now * 8, now // 2, random.choice(_SIZES))
        inputs[v] = nearest(v, 1 - now if v.hi == 1 else max(random.choice(values), 0))
    return inputs
