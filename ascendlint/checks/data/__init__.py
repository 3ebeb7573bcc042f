"""Executes a kernel on concrete tilings and symbolic data: the families `pad`, `reduce` and `mx`.

`lanes` runs the event program, and each cell of memory holds a node of the provenance graph.
`properties`, `products` and `contracts` then judge what reached the outputs. A clean run holds
for all data on that tiling. `cache_trees` and `clearing` prove lemmas for all shapes.
"""

from __future__ import annotations

from ascendlint.analysis.scopes import Survey, survey
from ascendlint.checks.data import progress, screening
from ascendlint.checks.data.annotations import contracts_of
from ascendlint.checks.data.faults import NO_WORK, Fault, Trial
from ascendlint.checks.outcome import Outcome, witness_of
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Var
from ascendlint.events.program import Kernel
from ascendlint.messages import msg, series
from ascendlint.settings import Settings
from ascendlint.solver import Solver

_BUDGET, _DEEP_BUDGET = 400_000, 200_000_000
_SOLVER_BUDGET, _DEEP_SOLVER_BUDGET = 150_000, 10_000_000
_TILINGS, _DEEP_TILINGS = 4, 24
_INDEPENDENT = 2  # So few inputs have no relation that the chosen tilings could all have missed.
_NAMED = 3  # Tilings that a note spells out.
_UNSTATED = "the tiling is not stated; give it with --tiling or `assume`"
_ONLY_LAUNCHES = "only the launches of the host can be executed, not every tiling"
_DOUBT = "the host may never send this tiling; state its relations with `assume`"


def subject(kernel: Kernel) -> str:
    """The family that has most to say about a kernel, or "" if no launch is worth judging."""
    return screening.subject(survey(kernel)) or ("reduce" if kernel.contracts else "")


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    if any(finding.rule == "pad/accumulator" for finding in outcome.findings):
        return  # Executing the kernel would only show the same garbage again.
    contracts_of(kernel)  # A malformed one is an error, even if nothing is executed.
    view = survey(kernel)
    family = subject(kernel)
    free = [v for v in view.variables if _is_free(view, v)]
    is_wanted = family or settings.deep
    if not is_wanted and (len(free) > _INDEPENDENT or not screening.may_leave_holes(view)):
        return
    # With more inputs a guess is hardly ever a tiling that the host sends. `verify` guesses even
    # so, unless it can take launches from a host.
    related = [v for v in free if v.kind is not Kind.CORE_COUNT]
    if len(related) <= _INDEPENDENT or (settings.deep and not kernel.can_send):
        _try_tilings(kernel, settings, outcome, family)
    elif family:
        outcome.give_up(family, kernel.position, _ONLY_LAUNCHES if kernel.can_send else _UNSTATED)
    if settings.deep:
        from ascendlint.checks.data import cache_trees, clearing

        solver = Solver(_DEEP_SOLVER_BUDGET)
        claims = dict.fromkeys((*cache_trees.prove(view, solver), *clearing.prove(view, solver)))
        outcome.notes += [msg("proved for all shapes: {0}", claim) for claim in claims]


def _try_tilings(kernel: Kernel, settings: Settings, outcome: Outcome, family: str) -> None:
    from ascendlint.checks.data import tilings
    from ascendlint.checks.data.trial import Setup, attempt

    view = survey(kernel)
    budget = _DEEP_BUDGET if settings.deep else _BUDGET * (5 if kernel.contracts else 1)
    solver = Solver(_DEEP_SOLVER_BUDGET if settings.deep else _SOLVER_BUDGET)
    promises = [condition for condition, _ in outcome.promises]
    most = _DEEP_TILINGS if settings.deep else _TILINGS
    trials: list[Trial] = []
    for tiling in tilings.choose(view, promises, most, solver):
        if progress.listener is not None:
            progress.listener(kernel.name, len(trials), most)
        trials.append(trial := attempt(Setup(kernel, tiling, budget)))
        outcome.steps += trial.steps
        budget -= 0 if settings.deep else trial.steps
        if budget <= 0 or (trial.fault and not _guessed(view, trial)):
            break
    if progress.listener is not None:
        progress.listener(kernel.name, most, most)

    def is_in_padding(fault: Fault) -> bool:
        """Whether the fault goes away once the call that shows it has nothing to round up."""
        whole = tilings.without_padding(view, fault.site)
        for tiling in tilings.choose(view, [*promises, *whole], 1, solver) if whole else ():
            other = attempt(Setup(kernel, tiling, budget))
            outcome.steps += other.steps
            return other.has_no_garbage
        return False

    trials = [trial for trial in trials if trial.obstacle != NO_WORK] or trials
    failed = [(trial, trial.fault) for trial in trials if trial.fault]
    if not failed:
        _conclude(kernel, settings, outcome, trials, family)
    else:
        trial, fault = min(failed, key=lambda pair: bool(_guessed(view, pair[0])))
        guessed, witness = _guessed(view, trial), witness_of(trial.inputs)
        is_always = sum(x[:2] == fault[:2] for _, x in failed) == len(trials) > 1
        is_always &= len(guessed) <= _INDEPENDENT
        # To avoid wrong padding, a host would have to make the kernel's own padding pointless.
        is_sure = not guessed or settings.deep or is_always or fault.rule == "pad/wrong-identity"
        if is_sure or (fault.rule == "pad/garbage" and fault.is_certain and is_in_padding(fault)):
            outcome.report(fault.finding(witness, _DOUBT * bool(guessed)))
        else:
            reason = msg("{0}, if the host can send {1}", msg(fault.message), _values(trial))
            outcome.give_up(fault.rule, fault.site.position, reason)
    outcome.steps += solver.steps


def _values(trial: Trial) -> str:
    return ", ".join(f"{name} = {value}" for name, value in witness_of(trial.inputs).items())


def _is_free(view: Survey, variable: Var) -> bool:
    return variable.kind in LAUNCH_KINDS and not variable.is_real and not view.is_stated(variable)


def _is_fixed(kernel: Kernel, variable: Var) -> bool:
    stated = kernel.cores if variable.kind is Kind.CORE_COUNT else kernel.stated.get(variable.name)
    return stated is not None and stated[0] == stated[1]


def _guessed(view: Survey, trial: Trial) -> list[Var]:
    return [variable for variable in trial.inputs if _is_free(view, variable)]


def _verified(clean: list[Trial], variant: str) -> str:
    """Names the tilings, and the families of rules that hold on all of them."""
    named = list(dict.fromkeys(map(_values, clean)))
    noun = msg("1 tiling" if len(named) == 1 else "{0} tilings", len(named))
    families = ", ".join(x for x in clean[0].families if all(x in t.families for t in clean))
    shown = "; ".join(named[:_NAMED]) + "; ..." * (len(named) > _NAMED)
    verified = msg("verified for all data on {0}{1}: {2}", noun, variant, families)
    return series("{0} with {1}", (verified, shown))


def _conclude(
    kernel: Kernel, settings: Settings, outcome: Outcome, trials: list[Trial], family: str
) -> None:
    """Say what is proved, verified or still open, when no trial showed a fault."""
    clean = [t for t in trials if not t.obstacle]
    stopped = next((t for t in trials if t.obstacle), None)
    variant = msg(" ({0})", kernel.variant) if kernel.variant else ""
    if clean:
        is_only = all(_is_fixed(kernel, variable) for variable in clean[0].inputs)
        for name in clean[0].families if is_only else ():
            outcome.proved(name)
        if settings.deep or (family and not is_only):
            outcome.notes.append(_verified(clean, variant))
    if (stopped or not trials) and (settings.deep or (family and not clean)):
        reason = stopped.obstacle if stopped else "no tiling that meets the conditions was found"
        position = stopped.site.position if stopped and stopped.site else kernel.position
        outcome.give_up(family or "pad", position, reason)
        if settings.deep:
            outcome.notes.append(msg("not verified{0}: {1}", variant, msg(reason)))
