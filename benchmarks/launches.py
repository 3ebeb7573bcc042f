"""What a launch costs as its tensors grow. It needs no checkout.

python benchmarks/launches.py
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

from corpus import table

from ascendlint.checks.launch import run_launch
from ascendlint.engine.binaries import Binaries
from ascendlint.engine.configurations import configurations
from ascendlint.engine.exploration import Explorer
from ascendlint.engine.reading import Reader
from ascendlint.engine.runtime import run_deep
from ascendlint.launch.host import read_host
from ascendlint.launches import Call, Tensor
from ascendlint.settings import Settings

CASES = Path(__file__).resolve().parent.parent / "fixtures" / "cases"
# Each operator's input with about a million elements, and with about a billion. The two shapes
# have the same tails, so both take the same ways through the kernel.
SHAPES = {
    "total_sum": ((101, 10_008), (100_003, 10_008)),
    "square_sum": ((1_549, 661), (1_537_549, 661)),
    "field_negative_last_share": ((1_000_003,), (1_000_000_007,)),
}
_BUDGET = 10_000_000


def _costs(name: str) -> list[float]:
    """CPU seconds for the host and for the run of all blocks, the best of five for each shape."""
    (path,) = (CASES / name / "op_kernel").glob("*.cpp")
    reader = Reader(str(path), Settings())
    operator = reader.build.operator
    assert operator is not None
    host = read_host(reader.files, operator, reader.target, reader.new_resolver())
    binaries = Binaries(Explorer(reader, configurations(reader, reader.cases)))
    entry = binaries.operator_entry(operator.name)
    assert entry is not None

    def seconds(shape: tuple[int, ...]) -> float:
        start = time.process_time()
        launch = host.launch(Call((Tensor(shape, "DT_FLOAT"),)))
        kernel = binaries.of_operator(entry, launch, host.signature).kernel
        trial = run_launch(kernel, launch, host.signature, _BUDGET)
        if not trial.stays_inside or "x" not in trial.whole:
            sys.exit(f"{name} was not run whole on {shape}")
        return time.process_time() - start

    return [min(seconds(shape) for _ in range(5)) for shape in SHAPES[name]]


def main() -> int:
    rows: list[list[object]] = [["Operator", "A million elements", "A billion", "Ratio"]]
    ratios = []
    for name in SHAPES:
        small, large = run_deep(lambda name=name: _costs(name))
        ratios.append(large / small)
        rows.append([name, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{ratios[-1]:.2f}"])
    print(table(rows))
    return int(max(ratios) > 2)


if __name__ == "__main__":
    sys.exit(main())
