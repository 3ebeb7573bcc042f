"""Moves each error from a call that the `op_api` layer never makes to one that it does make."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from ascendlint.checks.launch import Trial
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.launch import shapes
from ascendlint.launch.blaming import Shown, site_of
from ascendlint.launch.search import Search
from ascendlint.launches import Acceptance, Call, Origin
from ascendlint.triage import Finding, is_error

if TYPE_CHECKING:
    from ascendlint.launch.op_api import Layer, Objection

_MOST_CALLS = 3  # Of each kind, that are tried in place of one that is ruled out.

# Replays a launch or follows its data, whichever showed the finding. It gives the faults, and
# whether it got to the end.
Recheck = Callable[[Finding, Sweep], tuple[list[Finding], bool]]


def reroute(search: Search, read_layer: Callable[[], Layer], recheck: Recheck) -> None:
    """An error that shows on no call of the layer's is left with an objection to its own."""
    errors = {
        place: x
        for place, x in search.shown.items()
        if is_error(x.finding)
        and x.trial.given
        and x.trial.given.origin is not Origin.STATED
        and not search.validity.objection(x.trial.given)
    }
    if not errors:
        return
    layer = read_layer()
    for place, (finding, trial) in errors.items():
        if (objection := layer.objection(trial.launch.call)) is None:
            continue
        is_cleared = False  # Whether the kernel was seen without the fault, on a call that is made.
        for other in _substitutes(search, layer, Shown(finding, trial), objection):
            found, is_whole = other.findings, bool(other.sweep and other.sweep.is_whole)
            if other.sweep and not _has(trial, finding):
                found, is_whole = recheck(finding, other.sweep)
            if same := next((x for x in found if site_of(x) == place), None):
                search.shown[place] = Shown(replace(same, cause=finding.cause), other)
                break
            # A fault that stops the launch, such as an unknown key, is gone if the kernel starts.
            is_cleared |= is_whole or (trial.sweep is None and other.sweep is not None)
        else:
            if is_cleared or (not objection.nearest and _makes_any(search, layer)):
                search.validity.unmade[place] = objection.note


def _has(trial: Trial, finding: Finding) -> bool:
    return site_of(finding) in map(site_of, trial.findings)


def _makes_any(search: Search, layer: Layer) -> bool:
    """A layer that turns away every call that was launched may have been misread."""
    for call in islice((x.launch.call for x in search.trials), _MOST_CALLS):
        if layer.makes(call) or ((objection := layer.objection(call)) and objection.nearest):
            return True
    return False


def _substitutes(
    search: Search, layer: Layer, shown: Shown, objection: Objection
) -> Iterator[Trial]:
    """The layer's nearest calls, others that may show the fault, and those at its limits."""
    runner, given = search.runner, shown.trial.given
    assert given is not None

    def in_site_of(calls: Iterable[Call]) -> Iterator[Call]:
        for call in calls:
            if (launch := runner.launch(call)).status is Acceptance.OK:
                other = layer.objection(launch.call)
                yield from other.nearest[:1] if other else (call,)

    resized = (
        shapes.resized(given, {size: value})._replace(name="", origin=Origin.SEARCHED)
        for size, limit in objection.limits
        for value in (limit, limit - 1)
        if value > 0
    )
    for calls in (
        objection.nearest[:_MOST_CALLS],
        in_site_of(_alike(search, shown)),
        in_site_of(islice(resized, _MOST_CALLS)),
    ):
        yield from map(runner.run, filter(runner.limit.admits, calls))


def _alike(search: Search, shown: Shown) -> list[Call]:
    """The smallest other call with the fault, for each key and row of types.

    A race shows only in a replay, so for that it is enough that the call reaches its line.
    """
    finding = shown.finding
    is_replayed = not _has(shown.trial, finding)
    found: dict[Hashable, Call] = {}
    for trial in sorted(search.trials, key=lambda x: shapes.elements_in(x.launch.call)):
        if trial is shown.trial or not (trial.given and trial.sweep):
            continue
        if is_replayed:
            is_alike = any(x.site.position == finding.position for x in trial.sweep.executed)
        else:
            is_alike = _has(trial, finding)
        if is_alike and trial in search.blame.valid:
            types = (x.dtype for x in shapes.tensors_of(trial.launch.call))
            found.setdefault((trial.launch.key, *types), trial.given)
    return [*found.values()]
