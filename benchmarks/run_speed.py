"""Measures `ascendlint run` on large inputs, as Markdown: the figures of docs/run.md."""

from __future__ import annotations

import sys
from pathlib import Path

import corpus
import measure

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "fixtures" / "cases"


def product(m: int, n: int, k: int) -> list[str]:
    shapes = (f"a=half:{m},{k}", f"b=half:{n},{k}", f"c=float:{m},{n}")
    flags = [f"--shape={x}" for x in shapes] + [
        f"--attr={x}" for x in (f"m={m}", f"n={n}", f"k={k}")
    ]
    return [str(HERE / "gemm.cpp"), "--arch=2201", "--blocks=4", *flags]


RUNS = {
    "Sum on tensors, 1 million elements": [str(CASES / "total_sum"), "--shape=x=float:1000,1000"],
    "Sum on tensors, 10 million": [str(CASES / "total_sum"), "--shape=x=float:10000,1000"],
    "Sum in registers, 1 million": [str(CASES / "square_sum"), "--shape=x=float:256,4099"],
    "Sum in registers, 10 million": [str(CASES / "square_sum"), "--shape=x=float:2560,4099"],
    "Matrix product, 512 x 512 x 512": product(512, 512, 512),
    "Matrix product, 5120 x 512 x 512": product(5120, 512, 512),
}


def main() -> None:
    floor = measure.floor()
    rows: list[list[object]] = [["Run", "CPU seconds", "Times the floor", "Peak memory (MiB)"]]
    for name, arguments in RUNS.items():
        run = measure.run([*measure.LINT, "run", *arguments])
        if run.status:
            sys.exit(f"{name}: {run.complaint or run.output}")
        seconds = run.cpu_seconds
        rows.append([name, f"{seconds:.1f}", f"{seconds / floor:.0f}", f"{run.megabytes:.0f}"])
    print(f"{corpus.table(rows)}\nThe floor is {floor:.2f} s.")


if __name__ == "__main__":
    main()
