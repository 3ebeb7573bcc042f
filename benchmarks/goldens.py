"""Runs each corpus operator that ships a `golden.py` against it, through `ascendlint run`.

Only references that need nothing but NumPy and ml_dtypes are taken, and they are executed. The
call is one of the operator's own examples, or one of `_CALLS`, with seeded random data.
CORPUS is as for run.py.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import io
import json
import multiprocessing
import os
import resource
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import corpus
import ml_dtypes  # noqa: F401 (slow to import, so the forked runs share it)

import ascendlint.cli.execute  # noqa: F401 (likewise)
from ascendlint.cli import main as command

HERE = Path(__file__).resolve().parent
_AVAILABLE = {*sys.stdlib_module_names, "numpy", "ml_dtypes"}

_CPU_SECONDS = 20  # For each operator.
# Operators with no example: the inputs that are matrices, and those that hold one number.
_CALLS = {
    "asin_grad": ("y dy", ""),
    "asinh_grad": ("y dy", ""),
    "atan_grad": ("y dy", ""),
    "bnll": ("x", ""),
    "lp_norm_update_v2": ("x", ""),
    "apply_ftrl_v2": ("var accum linear grad", "lr l1 l2 l2_shrinkage lr_power"),
    "apply_keras_momentum": ("var accum grad", "lr momentum"),
    "apply_proximal_gradient_descent": ("var delta", "alpha l1 l2"),
    "fused_mul_apply_keras_momentum": ("var accum x1", "lr momentum x2"),
    "fused_mul_apply_momentum_extern": ("var accum x1 var_copy", "lr momentum x2"),
    "inplace_apply_centered_rms_prop": ("var mg ms mom grad", "lr rho momentum epsilon"),
    "inplace_apply_power_sign": ("var m grad", "lr logbase sign_decay beta"),
}


def needs_only_numpy(path: Path) -> bool:
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module or "")
    return {name.partition(".")[0] for name in imported} <= _AVAILABLE


def operators(top: Path) -> dict[Path, dict[str, str]]:
    """One unit for each reference: that of the newest chip, which the references are for."""
    found = {}
    for unit in sorted(corpus.read_table(HERE / "units.tsv"), key=lambda x: x["arch"] == "3510"):
        folder = top / unit["repo"].rpartition("/")[2] / unit["entry"].partition("/op_kernel/")[0]
        golden = folder / "tests" / "assets" / "golden.py"
        if golden.is_file() and needs_only_numpy(golden):
            found[golden] = unit
    return dict(sorted(found.items()))


def outcome(top: Path, golden: Path, unit: dict[str, str]) -> tuple[str, str]:
    """The kind of result, and its first message."""
    includes = [
        f"-I{top / repo['repo'].rpartition('/')[2] / folder}"
        for repo in corpus.read_table(HERE / "repos.tsv")
        for folder in (repo["include"] or "").split()
    ]
    os.chdir(top / unit["repo"].rpartition("/")[2])
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as said:
        path = Path(folder, "run.json")
        flags = ["--arch", unit["arch"], "--reference", str(golden), "--format", "json"]
        for names, shape in zip(
            _CALLS.get(golden.parents[2].name, ()), ("37,53", "1"), strict=False
        ):
            flags += (f"--shape={name}={shape}" for name in names.split())
        command(["run", unit["entry"], *flags, *includes, "--output", str(path)])
        if not path.exists():
            return "crash", said.getvalue().strip()
        report = json.loads(path.read_text(encoding="utf-8"))
    if report["passed"]:
        return "match", ""
    if "error" in report:
        return "no run", report["error"]
    problem = report["runs"][0]["problems"][0]
    return problem["kind"], f"{problem['message']} ({problem['at']})"


def limited(top: Path, golden: Path, unit: dict[str, str]) -> tuple[str, str]:
    limits = (resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    context = multiprocessing.get_context("fork")
    try:
        with ProcessPoolExecutor(1, context, resource.setrlimit, limits) as pool:
            return pool.submit(outcome, top, golden, unit).result()
    except BrokenProcessPool:
        return "too slow", f"no answer in {_CPU_SECONDS} CPU seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these operators")
    arguments = parser.parse_args()
    top, counts = arguments.corpus.resolve(), Counter[str]()
    for golden, unit in operators(top).items():
        name = golden.parents[2].name
        if not arguments.only or name in arguments.only:
            kind, message = limited(top, golden, unit)
            counts[kind] += 1
            print(f"{name}\t{kind}\t{message}", flush=True)
    print(corpus.table([["Result", "Operators"], *counts.most_common(), ["all", counts.total()]]))


if __name__ == "__main__":
    main()
