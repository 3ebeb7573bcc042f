"""How often `--fix` puts back a set-and-wait pair that was removed from a real kernel.

A mutant is caught if it has a race, with a witness, that the original lacks. It is repaired if
checking the fixed text gives no finding that the original lacks. The corpus is never written to.
"""

from __future__ import annotations

import argparse
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from corpus import read_table

from ascendlint.driver.config import Configuration
from ascendlint.driver.fix import plan_repairs
from ascendlint.driver.options import Options
from ascendlint.driver.run import Request, run
from ascendlint.frontend.decoding import read_file

HERE = Path(__file__).resolve().parent
KINDS = ("pair", "back")


def outcome(corpus: Path, mutant: dict[str, str]) -> str:
    root = corpus / mutant["repo"].rpartition("/")[2]
    includes = tuple(
        str(corpus / repo["repo"].rpartition("/")[2] / folder)
        for repo in read_table(HERE / "repos.tsv")
        if repo["repo"] != mutant["repo"]
        for folder in (repo["include"] or "").split()
    )
    configuration = Configuration(Options(arch=mutant["arch"], includes=includes), search=False)
    request = Request((str(root / mutant["entry"]),), configuration)
    path, removed = str(root / mutant["file"]), set(map(int, mutant["lines"].split(",")))
    lines = enumerate(read_file(path).clean.split("\n"), 1)
    overlay = {path: "\n".join(";" if number in removed else line for number, line in lines)}

    results = run(replace(request, overlay=overlay))
    original = run(request).findings if results.findings else []
    known = {(finding.rule, finding.position) for finding in original}
    new = [finding for finding in results.findings if (finding.rule, finding.position) not in known]
    if not any(found.family in ("race", "core") and found.witness is not None for found in new):
        return "not caught"
    plan = plan_repairs(replace(request, overlay=overlay), replace(results, findings=new))
    fixed = run(replace(request, overlay=overlay | plan.texts)).findings
    left = Counter(found.rule for found in fixed) - Counter(found.rule for found in original)
    return "not repaired" if left or not plan.fixed else "repaired"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds the repositories")
    parser.add_argument("--only", default="", help="keep the mutants whose file has this text")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    mutants = [
        row
        for row in read_table(HERE / "mutants.tsv")
        if row["kind"] in KINDS and arguments.only in f"{row['file']}:{row['lines']}"
    ]
    if arguments.sample:
        mutants = random.Random(arguments.seed).sample(mutants, arguments.sample)
    counts: Counter[str] = Counter()
    for mutant in mutants:
        result = outcome(arguments.corpus.resolve(), mutant)
        counts[result] += 1
        print(f"{result}: {mutant['kind']} {mutant['file']}:{mutant['lines']}", flush=True)
    caught = counts["repaired"] + counts["not repaired"]
    print(f"{caught} of {len(mutants)} caught; {counts['repaired']} of those repaired")


if __name__ == "__main__":
    main()
