"""Reproduces the coverage and speed figures of docs/coverage.md, as Markdown.

CORPUS holds a checkout of each repository in the list of repositories, at its commit, in a folder
of its own name.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
import editor
import measure
import scaling

HERE = Path(__file__).resolve().parent
EDITED_UNITS = 41
FLOOR_SAMPLES = 60


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", nargs="?", type=Path, metavar="CORPUS", help="without it, only scaling is run")
    add("--units", type=Path, default=HERE / "units.tsv", help="columns: repo, entry, arch")
    add("--repos", type=Path, default=HERE / "repos.tsv", help="columns: repo, commit, include")
    add("--only", nargs="+", default=[], metavar="WORD", help="keep the units that contain one")
    add("--sample", type=int, metavar="N", help="draw this many units")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=os.cpu_count())
    add("--lists", type=Path, metavar="DIR", help="write results, and ranked gaps and alarms, here")
    add("--no-scaling", action="store_true")
    arguments = parser.parse_args()
    for path in (arguments.corpus, arguments.units, arguments.repos):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    return arguments


def _lint_corpus(arguments: argparse.Namespace, floors: list[float]) -> list[corpus.Result]:
    """A machine's speed drifts, so `floors` gets samples from all through the run."""
    root, repos = arguments.corpus.resolve(), corpus.read_table(arguments.repos)
    units = [
        unit
        for unit in corpus.read_table(arguments.units)
        if any(word in f"{unit['repo']}/{unit['entry']}" for word in arguments.only or [""])
    ]
    if arguments.sample and arguments.sample < len(units):
        units = random.Random(arguments.seed).sample(units, arguments.sample)
    if not units:
        sys.exit("no unit is selected")
    for repo in sorted({unit["repo"] for unit in units}):
        if not (folder := root / repo.rpartition("/")[2]).is_dir():
            sys.exit(f"{folder} is missing: check out {repo} there")

    def lint(number: int) -> corpus.Result:
        if number % max(len(units) // FLOOR_SAMPLES, 1) == 0:
            floors.append(measure.floor(times=1))
        return corpus.lint(root, repos, units[number])

    with ThreadPoolExecutor(arguments.jobs) as pool:
        return list(pool.map(lint, range(len(units))))


def _editor_ratio(root: Path, results: list[corpus.Result]) -> float:
    """The median over the units whose cold time is nearest the median."""
    ordered = sorted(results, key=lambda result: result.cpu_seconds)
    first = max((len(ordered) - EDITED_UNITS + 1) // 2, 0)
    return statistics.median(
        editor.answer_seconds(root / unit.repo / unit.entry, root / unit.repo, unit.options)
        / measure.floor(times=3)
        for unit in ordered[first : first + EDITED_UNITS]
    )


def main() -> int:
    arguments = _arguments()
    floors: list[float] = []
    start = time.monotonic()
    results = _lint_corpus(arguments, floors) if arguments.corpus else []
    if results:
        floor = statistics.median(floors)
        print(corpus.coverage_table(results), corpus.speed_table(results, floor), sep="\n")
        print(f"By the clock they take {(time.monotonic() - start) / 60:.1f} minutes.")
    if results and arguments.lists:
        corpus.write_lists(results, arguments.lists)
        lines = (json.dumps(dataclasses.asdict(result)) + "\n" for result in results)
        (arguments.lists / "results.jsonl").write_text("".join(lines), encoding="utf-8")
    if results:
        ratio = _editor_ratio(arguments.corpus, results)
        print(f"An edit to a median unit is answered in {ratio:.1f} times the floor.\n")
    if not arguments.no_scaling:
        print(scaling.scaling_table(measure.floor()))
    return int(any(result.crash for result in results))


if __name__ == "__main__":
    sys.exit(main())
