"""Holds the models against a checkout of asc-devkit, and lists every difference.

    python benchmarks/conformance.py ASC_DEVKIT [--corpus FOLDER] [--write]

1. `models/api/chips` against each page's product and type tables, and the source's assertions.
2. The product tables of methods and register calls against their rows.
3. Each high-level call that the evaluator can run against our summary of it: the bytes of its
   operands, its least scratch and its last barrier.
4. With `--corpus`, it counts the calls that have a page and are used there, and names those that
   have no model.

A row explains a difference that is meant with `differs`. Any other gives exit status 1.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vendor import chips, implementations, pages, probes
from vendor.implementations import AMPLE, Probe, Trace

from ascendlint import sdk
from ascendlint.resources import MODELS, parse_toml
from ascendlint.sdk import library, tables

BLOCK = 32
REPEAT = 256
SOURCES = (".h", ".hpp", ".cpp", ".asc")


def changed(ours: Any, theirs: Any, path: str) -> Iterator[str]:
    """The entries in which two chip files differ. A string is a set of words."""
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        for key in sorted({*ours, *theirs}):
            yield from changed(ours.get(key), theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, str) and isinstance(theirs, str):
        if words := set(ours.split()) ^ set(theirs.split()):
            yield f"{path}: only one of the model and the vendor has {' '.join(sorted(words))}"
    elif ours != theirs:
        yield f"{path}: the model has {ours}, and the vendor {theirs}"


def chip_files(
    root: Path, folder: Path, listed: Sequence[pages.Page], write: bool
) -> Iterator[str]:
    texts = {
        arch: chips.as_toml(arch, chips.facts(root, folder, listed, arch)) for arch in pages.CHIPS
    }
    for name, text in {**texts, "c_overloads": chips.c_overloads(root)}.items():
        path = MODELS / "api" / "chips" / f"{name}.toml"
        if write:
            path.write_text(text, encoding="utf-8")
        yield from changed(parse_toml(path.read_text(encoding="utf-8")), parse_toml(text), name)


def rows_of(name: str, table: str) -> list[tables.Row]:
    named = tables.table(table).named
    return [row for key in named if re.split(r"::|\.", key)[-1] == name for row in named[key]]


def method_tables(listed: Sequence[pages.Page]) -> Iterator[str]:
    """Methods of several classes share a name, so a chip has one if any of its pages says so."""
    for table, name in sorted({(page.table, name) for page in listed for name in page.names}):
        own = [page for page in listed if page.table == table and name in page.names]
        for arch in pages.CHIPS:
            is_offered = any(page.has(arch) for page in own)
            if table == "registers":
                is_accepted, is_explained = arch == "3510", False
            elif rows := rows_of(name, table):
                is_accepted = any(arch in row.get("targets", (arch,)) for row in rows)
                is_explained = any(row.get("differs") for row in rows)
            else:
                continue
            if is_accepted != is_offered and not is_explained:
                yield f"{arch} {table} {name}: its page says {'yes' if is_offered else 'no'}"


def _extent(trace: Trace, tensor: str, is_write: bool) -> int:
    return max(trace.touched(tensor, is_write), default=-1) + 1


def compared(ours: Trace, theirs: Trace, least: tuple[int, int], arch: str) -> Iterator[str]:
    """The vendor may touch a little more: the rest of a block, or of a register that it loads."""
    for tensor, is_write in (("dst", True), ("src", False), ("src1", False)):
        mine, real = _extent(ours, tensor, is_write), _extent(theirs, tensor, is_write)
        slack = BLOCK if is_write else REPEAT
        if not mine <= real < mine + slack:
            yield f"`{tensor}` is touched up to byte {real}, and the model says {mine}"
    if least[0] > least[1]:
        yield f"it runs with {least[1]} bytes of scratch, and the model wants {least[0]}"
    if arch != "3510" and ours.ends_with_barrier != theirs.ends_with_barrier:
        yield f"it ends {'with' if theirs.ends_with_barrier else 'without'} a barrier"


def summaries(folder: Path, arch: str, counts: Counter[str]) -> Iterator[str]:
    listed = [*probes.counted(), *probes.shaped()]
    real: dict[Probe, tuple[Trace, int]] = {}
    for probe, kernel in zip(
        listed, implementations.build(folder, listed, arch, True), strict=True
    ):
        trace = implementations.trace_of(kernel, AMPLE)
        if not trace.fault:
            real[probe] = trace, implementations.least_scratch(kernel, trace)
        elif not trace.fault.startswith(("gap", "it divides")):  # The latter wants more scratch.
            yield f"{arch} {probe.call} of {probe.type}: our models refuse it: {trace.fault}"
    counts["probes that the evaluator cannot run"] += len(listed) - len(real)
    kernels = implementations.build(folder, list(real), arch, False)
    for (probe, (theirs, least)), kernel in zip(real.items(), kernels, strict=True):
        ours = implementations.trace_of(kernel, AMPLE)
        wanted = 0 if ours.fault else implementations.least_scratch(kernel, ours)
        found = [ours.fault] if ours.fault else [*compared(ours, theirs, (wanted, least), arch)]
        is_explained = any(row.get("differs") for row in rows_of(probe.name, "high_level"))
        counts["probes that agree"] += not found
        counts["probes that differ as their rows explain"] += bool(found and is_explained)
        if not is_explained:
            yield from (f"{arch} {probe.call} of {probe.type}: {text}" for text in found)


def unmodelled(corpus: Path, listed: Sequence[pages.Page], counts: Counter[str]) -> Iterator[str]:
    used: set[str] = set()
    for path in corpus.rglob("*"):
        is_kernel = {"op_kernel", "examples", "Samples"} & set(path.parts)
        if is_kernel and path.suffix in SOURCES and path.is_file():
            used.update(re.findall(r"(\w+)\s*[<(]", path.read_text("utf-8", "replace")))
    prelude = "".join(Path(path).read_text("utf-8") for path in sdk.prelude_files("3510"))
    known = set(re.findall(r"\w+", prelude))
    known |= {re.split(r"::|\.", key)[-1] for t in library.TABLES for key in tables.table(t).named}
    natives = sdk.load_library("3510")
    names = sorted({name for page in listed for name in page.names} & used)
    counts["calls that have a page and that the corpus uses"] = len(names)
    for name in names:
        spellings = (name, f"AscendC::{name}", f"AscendC::Reg::{name}")
        if name not in known and not any(map(natives.function, spellings)):
            yield name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("devkit", type=Path, help="a checkout of asc-devkit")
    parser.add_argument("--corpus", type=Path, help="a folder of operator repositories")
    parser.add_argument("--write", action="store_true", help="update models/api/chips first")
    options = parser.parse_args()
    if not (options.devkit / pages.API).is_dir():
        parser.error(f"{options.devkit} has no {pages.API}")
    functions = list(pages.pages(options.devkit))
    others = list(pages.pages(options.devkit, pages.OTHER_FOLDERS))
    counts = Counter({"pages": len(functions) + len(others)})
    with tempfile.TemporaryDirectory() as name:
        implementations.unpack(options.devkit, folder := Path(name))
        found = [*chip_files(options.devkit, folder, functions, options.write)]
        found += method_tables(others)
        for arch in ("2201", "3510"):
            found += summaries(folder, arch, counts)
    if options.corpus:
        gaps = list(unmodelled(options.corpus, [*functions, *others], counts))
        counts[f"of them have no model, and are reported as gaps: {' '.join(gaps)}"] = len(gaps)
    counts["differences"] = len(found)
    print("\n".join([*found, *(f"{count} {what}" for what, count in counts.items())]))
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
