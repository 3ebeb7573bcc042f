"""How many of the errors that labels.tsv calls true are still errors, and what the others became.

python benchmarks/labelled.py CORPUS [--sample N] [--jobs N]

CORPUS holds a checkout of each repository in repos.tsv. Each label is looked for in the units whose
entries lie nearest to its file, until one reports it.
"""

from __future__ import annotations

import argparse
import os
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measure
from contracts import library_folders
from corpus import read_table

HERE = Path(__file__).resolve().parent
Row = dict[str, str]
_VERDICTS = ("error", "warning", "left to the host", "undecided", "no answer", "not reported")


def _nearest_units(label: Row, units: list[Row], most: int) -> list[Row]:
    """The units that share most folders with the label's file."""
    path = label["place"].rpartition(":")[0]
    own = [unit for unit in units if unit["repo"] == label["repo"]]
    shared = [len(os.path.commonpath([path, unit["entry"]])) for unit in own]
    return [unit for unit, x in zip(own, shared, strict=True) if x == max(shared)][:most]


def _verdicts(corpus: Path, repos: list[Row], unit: Row) -> set[tuple[str, str, str]] | None:
    """Each family and place of which the unit's report says something, with what it says.

    A fault counts at each place that its finding names, since findings of one cause are joined.
    None if there is no report, as when a busy machine passes the time limit.
    """
    command = [*measure.LINT, unit["entry"], "--arch", unit["arch"], "--no-cache", "--format=json"]
    command += (f"-I{folder}" for folder in library_folders(corpus.resolve(), repos))
    report = measure.run(command, corpus / unit["repo"].rpartition("/")[2]).report()
    if report is None:
        return None
    items = [(x["severity"], x) for x in report["findings"]]
    for entry in report["units"]:
        items += [("left to the host", x) for x in entry["obligation_sites"]]
        items += [("undecided", x) for x in entry["undecided"]]
    return {
        (item["rule"].partition("/")[0], f"{place['path']}:{place['line']}", verdict)
        for verdict, item in items
        for place in (item, *item.get("related", ()))
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sample", type=int, help="so many folders of labels, drawn at random")
    parser.add_argument("--units", type=int, default=4, help="the most to lint for one folder")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    repos, units = read_table(HERE / "repos.tsv"), read_table(HERE / "units.tsv")
    groups: defaultdict[tuple[int, ...], list[Row]] = defaultdict(list)
    for label in read_table(HERE / "labels.tsv"):
        if (label["severity"], label["model_label"]) == ("error", "true"):
            groups[tuple(map(units.index, _nearest_units(label, units, args.units)))].append(label)
    chosen = random.Random(0).sample(sorted(groups), min(args.sample or len(groups), len(groups)))

    def judge(group: tuple[int, ...]) -> list[tuple[Row, str]]:
        found: set[tuple[str, str, str]] = set()
        places = [(label["rule"].partition("/")[0], label["place"]) for label in groups[group]]
        for number in group:
            if not found.issuperset((*place, "error") for place in places):
                said = _verdicts(args.corpus, repos, units[number])
                found |= {(*place, "no answer") for place in places} if said is None else said
        best = (next((x for x in _VERDICTS if (*at, x) in found), _VERDICTS[-1]) for at in places)
        return list(zip(groups[group], best, strict=True))

    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(args.jobs) as pool:
        for label, verdict in (pair for judged in pool.map(judge, chosen) for pair in judged):
            counts[verdict] += 1
            if verdict != "error":
                print(f"{verdict}: {label['rule']} {label['repo']} {label['place']}", flush=True)
    others = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICTS[1:])
    print(f"{counts['error']} of {counts.total()} true errors are still errors; {others}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
