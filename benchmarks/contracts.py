"""Whether each kernel's contract accepts the launches on which that kernel runs clean.

python benchmarks/contracts.py CORPUS [--sample N] [--jobs N] [--only WORD ...]

CORPUS holds a checkout of each repository in repos.tsv. Units without a launch do not count.
"""

from __future__ import annotations

import argparse
import multiprocessing
import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from corpus import read_table

from ascendlint import checks
from ascendlint.analysis.clauses import Clause
from ascendlint.checks.outcome import Outcome
from ascendlint.contract import contract_of
from ascendlint.engine import analyse_file, subject
from ascendlint.engine.runtime import run_deep
from ascendlint.events.nodes import Var
from ascendlint.events.program import Kernel
from ascendlint.launches import Launch
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.machine.values import Undetermined, Values
from ascendlint.output.contract.wording import condition_text
from ascendlint.settings import Settings

HERE = Path(__file__).resolve().parent
# A launch knows each tensor's real extent, and does not go by what `SetGlobalBuffer` declares.
IGNORED = ("mem/global-extent", "pad", "reduce", "mx")


def clean_launches(path: Path, settings: Settings) -> dict[Kernel, list[Launch]]:
    """By variant, the launches that the search ran to their end without a finding."""
    found: dict[Kernel, list[Launch]] = {}
    run_launch = subject.run_launch

    def recording(kernel: Kernel, launch: Launch, *rest: Any, **named: Any) -> Any:
        trial = run_launch(kernel, launch, *rest, **named)
        if trial.sweep and trial.sweep.is_whole and trial.sweep.has_work and not trial.findings:
            found.setdefault(kernel, []).append(launch)
        return trial

    no_proofs = patch.object(checks, "check_kernel", lambda *_: Outcome())  # Most of the cost.
    with patch.object(subject, "run_launch", recording), no_proofs:
        analyse_file(str(path), settings)
    return found


def holds(clause: Clause, inputs: Callable[[Var], Any], indices: dict[Var, int]) -> bool:
    """A condition for each index is tried at the first, the second and the last."""
    values = Values(lambda variable: indices[variable] if variable in indices else inputs(variable))
    if len(indices) == len(clause.ranges):
        return bool(values[clause.term])
    index, count = clause.ranges[len(indices)]
    ends = (at for at in {0, 1, values[count] - 1} if 0 <= at < values[count])
    return all(holds(clause, inputs, indices | {index: at}) for at in ends)


def broken_conditions(kernel: Kernel, launches: list[Launch]) -> list[str]:
    """Each condition that rejects one of the launches, with the first such launch's fields."""
    found = []
    for condition in run_deep(lambda: contract_of(kernel, Settings(ignore=IGNORED))).conditions:
        for launch in launches if condition.topic != "data" else ():
            inputs, text = LaunchInputs(kernel, launch), condition_text(condition)

            def read(variable: Var, inputs: LaunchInputs = inputs) -> Any:
                if (value := inputs(variable)) is None:
                    raise Undetermined
                return value

            try:
                if not holds(condition.clause, read, {}):
                    used = {name: x for name, x in launch.fields.items() if name in text}
                    place = f"{Path(condition.position.path).name}:{condition.position.line}"
                    found.append(f"{condition.rule} {place}: {text}; {launch.blocks} blocks {used}")
                    break
            except Undetermined:
                continue
    return found


def library_folders(corpus: Path, repos: list[dict[str, str]]) -> tuple[str, ...]:
    """The include folders of the header libraries."""
    return tuple(
        str(corpus / repo["repo"].rpartition("/")[2] / folder)
        for repo in repos
        for folder in (repo["include"] or "").split()
    )


def rejections(
    corpus: Path, includes: tuple[str, ...], variants: int, unit: dict[str, str]
) -> list[str] | None:
    """The unit's conditions that reject a clean launch. None if it has no such launch."""
    path = corpus / unit["repo"].rpartition("/")[2] / unit["entry"]
    launches = clean_launches(path, Settings(unit["arch"], includes=includes, ignore=IGNORED))
    broken = (text for x in list(launches.items())[:variants] for text in broken_conditions(*x))
    return list(dict.fromkeys(broken)) if launches else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sample", type=int, default=100, help="stop after so many launched units")
    parser.add_argument("--only", nargs="+", default=[""], help="words in the entry's path")
    parser.add_argument("--variants", type=int, default=2, help="how many to try for each unit")
    parser.add_argument("--jobs", type=int, default=1, help="how many units to try at a time")
    args = parser.parse_args()
    includes = library_folders(args.corpus, read_table(HERE / "repos.tsv"))
    units = [x for x in read_table(HERE / "units.tsv") if any(w in x["entry"] for w in args.only)]
    random.Random(0).shuffle(units)
    launched = rejecting = 0
    with multiprocessing.Pool(args.jobs) as pool:
        results = pool.imap(partial(rejections, args.corpus, includes, args.variants), units)
        for unit, broken in zip(units, results, strict=True):
            name = f"{Path(unit['entry']).name} ({unit['arch']})"
            for text in broken or ():
                print(f"{name}: {text}", flush=True)
            launched, rejecting = launched + (broken is not None), rejecting + bool(broken)
            verdict = "no clean launch" if broken is None else "rejects" if broken else "accepts"
            print(f"[{launched}/{args.sample}] {name}: {verdict}", file=sys.stderr, flush=True)
            if launched == args.sample:
                break
    print(
        f"{launched - rejecting} of {launched} units have contracts that accept each clean launch"
    )
    return int(rejecting > 0)


if __name__ == "__main__":
    sys.exit(main())
