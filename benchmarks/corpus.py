"""Lints real kernels, one process each, and sums up coverage, alarms and time."""

from __future__ import annotations

import csv
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import measure

SYNC_FAMILIES = ("race", "flag", "queue")


@dataclass
class Result:
    repo: str
    entry: str
    options: list[str]
    command: str
    cpu_seconds: float
    megabytes: float
    crash: str = ""
    status: str = "failed"  # The worst of the file's entries.
    sync_decided: bool = False
    decided: bool = False
    launched: bool = False
    gaps: list[dict[str, Any]] = field(default_factory=list)
    alarms: list[dict[str, Any]] = field(default_factory=list)


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def lint(corpus: Path, repos: Sequence[dict[str, str]], unit: dict[str, str]) -> Result:
    """Lint one unit from its repository's root, with the other repositories' header libraries."""
    name = unit["repo"].rpartition("/")[2]
    includes = [
        f"-I../{repo['repo'].rpartition('/')[2]}/{folder}"
        for repo in repos
        if repo["repo"] != unit["repo"]
        for folder in (repo["include"] or "").split()
    ]
    options = ["--arch", unit["arch"], *includes]
    arguments = [unit["entry"], *options, "--no-cache"]
    command = [*measure.LINT, *arguments, "--format", "json", "--verbose"]
    run = measure.run(command, corpus / name)
    shown = f"cd {corpus / name} && ascendlint {shlex.join(arguments)}"
    result = Result(name, unit["entry"], options, shown, run.cpu_seconds, run.megabytes)
    report = run.report()
    if report is None or run.status not in (0, 1):
        result.crash = run.complaint.strip() or f"exit status {run.status}"
        return result
    units = report["units"]
    statuses = {entry["status"] for entry in units} or {"no kernel"}
    result.status = statuses.pop() if len(statuses) == 1 else "partial"
    result.gaps = [gap for entry in units for gap in entry["gaps"]]
    result.alarms = [
        {key: finding[key] for key in ("rule", "severity", "message", "path", "line")}
        | {"notes": finding.get("notes", [])}
        for finding in report["findings"]
    ]
    counts = (entry["checks"].get(family, {}) for entry in units for family in SYNC_FAMILIES)
    result.sync_decided = result.status == "complete" and not any(
        count.get("undecided") for count in counts
    )
    tallies = (count for entry in units for count in entry["checks"].values())
    result.decided = result.status == "complete" and not any(x["undecided"] for x in tallies)
    result.launched = any(entry["launches"] for entry in units)
    return result


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]


def table(rows: Sequence[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) + "\n"


def coverage_table(results: Sequence[Result]) -> str:
    def row(name: str, group: Sequence[Result]) -> list[object]:
        statuses = Counter("crashed" if result.crash else result.status for result in group)
        complete = statuses["complete"]
        return [
            name,
            len(group),
            f"{complete} ({complete / len(group):.0%})",
            statuses["partial"],
            statuses["failed"] + statuses["no kernel"],
            statuses["crashed"],
            sum(result.launched for result in group),
            sum(result.sync_decided for result in group),
            sum(result.decided for result in group),
            sum(any(a["severity"] == "error" for a in result.alarms) for result in group),
            sum(bool(result.alarms) for result in group),
        ]

    names = [name for name, _ in Counter(result.repo for result in results).most_common()]
    head = ["Repository", "Units", "Complete", "Partial", "Failed", "Crashed", "Launched"]
    head += ["Sync decided", "Decided"]
    rows = [row(name, [result for result in results if result.repo == name]) for name in names]
    return table([[*head, "With an error", "With any alarm"], *rows, row("All", results)])


def speed_table(results: Sequence[Result], floor: float) -> str:
    rows: list[list[object]] = [["Unit", "CPU seconds", "Times the floor", "Peak memory (MiB)"]]
    for name, share in (("Median", 0.5), ("95th percentile", 0.95), ("Largest", 1.0)):
        seconds = percentile((result.cpu_seconds for result in results), share)
        memory = percentile((result.megabytes for result in results), share)
        rows.append([name, f"{seconds:.2f}", f"{seconds / floor:.1f}", f"{memory:.0f}"])
    total = sum(result.cpu_seconds for result in results) / 60
    return f"{table(rows)}\nThe floor is {floor:.2f} s. All units take {total:.1f} CPU minutes.\n"


def _ranked(
    results: Sequence[Result], items: Callable[[Result], Iterable[tuple[str, str]]], examples: int
) -> str:
    """Group what `items` gives, a heading and a detail, by the units that have each heading."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    weight: dict[str, float] = defaultdict(float)
    for result in results:
        found = dict(reversed(list(items(result))))
        for heading, detail in found.items():
            groups[heading][result.command] = detail
            weight[heading] += 1 / len(found)
    lines = []
    for heading in sorted(groups, key=lambda name: (-weight[name], name)):
        lines.append(f"{len(groups[heading])} units (weight {weight[heading]:.1f}): {heading}")
        for command, detail in list(groups[heading].items())[:examples]:
            lines += [f"    {detail}", f"        {command}"]
    return "\n".join(lines) + "\n"


def _gaps(result: Result) -> Iterable[tuple[str, str]]:
    if result.status == "no kernel":
        yield "no kernel was found", result.entry
    for gap in result.gaps[:8]:
        place = f"{result.repo}/{gap['path']}:{gap['line']}"
        yield re.sub(r"\b\d+\b", "N", gap["reason"]), os.path.normpath(place)


def _crashes(result: Result) -> Iterable[tuple[str, str]]:
    if result.crash:
        frames = re.findall(r'File ".*?(ascendlint/[^"]*)", line (\d+), in (\S+)', result.crash)
        said = [line for line in result.crash.splitlines() if re.match(r"[\w.]*(Err|Exc)", line)]
        last = (said or result.crash.splitlines())[-1][:200]
        where = " < ".join(f"{path}:{line}" for path, line, _ in reversed(frames[-4:]))
        heading = f"{frames[-1][0]} in {frames[-1][2]}: {last[:60]}" if frames else last
        yield heading, f"{last} at {where}"


def _alarms(result: Result) -> Iterable[tuple[str, str]]:
    for alarm in result.alarms:
        place = os.path.normpath(f"{result.repo}/{alarm['path']}:{alarm['line']}")
        yield f"{alarm['severity']} {alarm['rule']}", f"{place}: {alarm['message']}"


def write_lists(results: Sequence[Result], folder: Path, heading: str = "") -> None:
    """What to work on next. A unit with several causes shares its weight of 1 among them."""
    slowest = sorted(results, key=lambda result: -result.cpu_seconds)[:40]
    texts = {
        "gaps": _ranked(results, _gaps, 2),
        "crashes": _ranked(results, _crashes, 2),
        "alarms": _ranked(results, _alarms, 12),
        "slow": "".join(
            f"{r.cpu_seconds:.1f} s, {r.megabytes:.0f} MiB, {r.status}: {r.command}\n"
            for r in slowest
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(heading + text, encoding="utf-8")
