"""Reproduces the figures of docs/verify.md, as Markdown.

CORPUS holds checkouts of ops-nn, ops-math, ops-tensor and opbase, as for run.py. Vendor kernels are
verified as they are, on the launches that their own hosts compute, and again
with one line changed in memory. No file is written there.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import measure

import ascendlint.engine
from ascendlint.findings import FAMILIES
from ascendlint.settings import Settings

HERE = Path(__file__).resolve().parent
_DATA = ("pad", "reduce", "mx")
_OTHERS = tuple(family for family in FAMILIES if family not in _DATA)
_ON_LAUNCHES = re.compile(r"hold for all data on (\d+) launch")
_INCLUDES = ("opbase/pkg_inc/op_common", "opbase/include/op_common", "ops-tensor/include")
Case = dict[str, Any]  # Of a tiling file.


class Target(NamedTuple):
    entry: str
    header: str
    cases: list[Case]
    edits: Mapping[str, tuple[str, str]]  # Each replaces every occurrence in the header.


def _tensor(shape: list[int], dtype: str = "float", **more: Any) -> Case:
    return {"shape": shape, "dtype": dtype, **more}


def _reduced(shape: list[int], axes: list[int], dtype: str) -> Case:
    return _tensor([1 if at in axes else size for at, size in enumerate(shape)], dtype)


# Each has a short last chunk. Few cores give each of them enough chunks to build a cache tree.
_CALLS = [
    ([3, 43003], [1], "float", 2),
    ([3, 2500, 2, 5], [1, 3], "float", 2),
    ([1, 2500, 100], [1], "float16", 2),
    ([2, 9500, 5], [1], "float", 2),
    ([1, 160001], [1], "float", 4),
]


def _norm_case(shape: list[int], axes: list[int], dtype: str, cores: int) -> Case:
    inputs = [_tensor(shape, dtype), _tensor([len(axes)], "int32", value=axes)]
    call = {"inputs": inputs, "outputs": [_reduced(shape, axes, dtype)]}
    return call | {"attrs": {"keep_dims": True}, "platform": {"cores": cores}}


def _deviation_case(shape: list[int], axes: list[int], dtype: str, cores: int) -> Case:
    call = {"inputs": [_tensor(shape, dtype)] * 2, "outputs": [_reduced(shape, axes, dtype)]}
    return call | {"attrs": {"dim": axes, "keepdim": True}, "platform": {"cores": cores}}


def _softmax_case(shape: list[int], dtype: str) -> Case:
    call = {"inputs": [_tensor(shape, dtype)], "outputs": [_tensor(shape, dtype)]}
    return call | {"attrs": {"axes": [-1]}, "platform": {"cores": 2}}


_TEMPLATE_EDITS = {
    "clear removed": ("rLen < rUbFactor_) {", "false) {"),
    "cache id shifted": ("DoCachingVf(GetCacheID(i))", "DoCachingVf(GetCacheID(i) + 1)"),
}
TARGETS = {
    "euclidean_norm": Target(
        "ops-nn/norm/euclidean_norm/op_kernel/euclidean_norm_apt.cpp",
        "ops-nn/norm/euclidean_norm/op_kernel/arch35/euclidean_norm.h",
        [_norm_case(*call) for call in _CALLS],
        _TEMPLATE_EDITS,
    ),
    "reduce_std_v2_update": Target(
        "ops-math/math/reduce_std_v2_update/op_kernel/reduce_std_v2_update_apt.cpp",
        "ops-math/math/reduce_std_v2_update/op_kernel/arch35/reduce_std_v2_update.h",
        [_deviation_case(*call) for call in _CALLS],
        _TEMPLATE_EDITS,
    ),
    "softmax_v2": Target(
        "ops-nn/activation/softmax_v2/op_kernel/softmax_v2_apt.cpp",
        "ops-nn/activation/softmax_v2/op_kernel/arch35/softmax_v2_ar_recompute.h",
        [_softmax_case([2, 55003], "float"), _softmax_case([2, 70001], "float16")],
        {
            "clear removed": ("AscendC::MicroAPI::Duplicate(maxReg, CONST_FP32_MIN);", ""),
            "cache id shifted": ("GetCacheId(basicBlockIdx)", "GetCacheId(basicBlockIdx) + 1"),
        },
    ),
    "pad_mx_kl1": Target(
        str(HERE / "blaze_pad.cpp"),
        "ops-tensor/include/blaze/tile/pad_mx_kl1.h",
        [
            {"name": name, "defines": {"FP4": fp4, "A_K_INNER": inner, "B_K_INNER": inner}}
            for name, fp4, inner in (
                ("fp8, A NZ, B ZN", 0, 1),
                ("fp8, A ZN, B NZ", 0, 0),
                ("fp4, A NZ, B ZN", 1, 1),
                ("fp4, A ZN, B NZ", 1, 0),
            )
        ],
        {
            "A NZ fill shortened": ("1, mAlign, 0", "1, mAlign - 1, 0"),
            "A ZN fill shortened": (
                "kAxisL1Align - kAxis, dstGap",
                "kAxisL1Align - kAxis - 1, dstGap + 1",
            ),
            "B NZ fill shortened": (
                "kAxisL1Align - kAxis, kAxis)",
                "kAxisL1Align - kAxis - 1, kAxis + 1)",
            ),
            "B ZN fill shortened": ("1, nAlign, 0", "1, nAlign - 1, 0"),
        },
    ),
}


def _verify(corpus: Path, target: Target, tiling: Path, overlay: dict[str, str]) -> str:
    includes = tuple(str(corpus / folder) for folder in _INCLUDES)
    settings = Settings(
        "3510", None, includes, tiling=str(tiling), ignore=_OTHERS, deep=True, overlay=overlay
    )
    report = ascendlint.engine.analyse_file(str(corpus / target.entry), settings)
    notes = [note for unit in report.units for note in unit.notes]
    problems = [f"`{finding.rule}`" for finding in report.findings]
    problems += [note for note in notes if note.startswith("not verified")]
    problems += [gap.reason for unit in report.units for gap in unit.gaps]
    verified = sum(note.startswith("verified") for note in notes)
    verified += sum(int(found[1]) for note in notes if (found := _ON_LAUNCHES.search(note)))
    return ", ".join(dict.fromkeys(problems)) or f"{verified} of {len(target.cases)} cases verified"


def vendor_kernels(corpus: Path, names: list[str], folder: Path) -> None:
    print("| Kernel | Change | Result |\n|---|---|---|")
    is_right = True
    for name in names:
        target, tiling = TARGETS[name], folder / f"{name}.json"
        tiling.write_text(json.dumps({"version": 1, "cases": target.cases}, indent=1))
        result = _verify(corpus, target, tiling, {})
        print(f"| {name} | none | {result} |", flush=True)
        is_right &= result.startswith(f"{len(target.cases)} of")
        header = corpus / target.header
        text = header.read_text(encoding="utf-8")
        for change, (old, new) in target.edits.items():
            if old not in text:
                sys.exit(f"{header} does not contain `{old}`")
            result = _verify(corpus, target, tiling, {str(header): text.replace(old, new)})
            print(f"| {name} | {change} | {result} |", flush=True)
            is_right &= result.startswith("`")
    if not is_right:
        sys.exit("a kernel was not verified, or a change was not found")


def scaling(folder: Path) -> None:
    print("| Elements | CPU seconds | Peak memory (MiB) |\n|---|---|---|")
    for rows in (256, 2560):
        tiling = folder / "scaling.json"
        tiling.write_text(
            json.dumps({"cases": [{"cores": 1, "fields": {"rows": rows, "cols": 4099}}]})
        )
        kernel = HERE.parent / "fixtures" / "verify" / "tail_r.cpp"
        flags = [
            "-DSTRIP_WIDTH=1024",
            "--arch",
            "3510",
            "--tiling",
            str(tiling),
            "--format",
            "json",
        ]
        run = measure.run([*measure.LINT, "verify", str(kernel), *flags])
        if "verified for all data" not in run.output:
            sys.exit(f"{rows} rows were not verified: {run.complaint or run.output[-2000:]}")
        print(f"| {rows * 4099:,} | {run.cpu_seconds:.1f} | {run.megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", nargs="?", type=Path, metavar="CORPUS", help="without it, only scaling is run")
    add("--only", nargs="+", choices=TARGETS, help="verify just these, and skip scaling")
    add("--tilings", type=Path, metavar="DIR", help="keep the tiling files here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.tilings or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.corpus:
            vendor_kernels(
                arguments.corpus.resolve(), arguments.only or list(TARGETS), folder.resolve()
            )
        if not arguments.only:
            scaling(folder.resolve())


if __name__ == "__main__":
    main()
