"""Reads `ttk_kernel_*.csv`: one kernel-level test to a row, with Python literals for cells."""

from __future__ import annotations

import ast
import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ascendlint.launch.examples.binding import Example, Inexact, items_of, tensor_of, with_elements
from ascendlint.launches import Operand, Signature, Tensor
from ascendlint.project import scan
from ascendlint.project.tree import Files


def table_examples(files: Files, path: str, signature: Signature) -> Iterator[Example]:
    rows = csv.DictReader(io.StringIO(files.text(path)), restval="")
    with suppress(csv.Error):
        for row in rows:
            is_enabled = row.get("is_enabled", "").strip().lower() not in ("0", "false")
            operator = scan.squashed(row.get("op_name", "").strip())
            if is_enabled and operator in ("", scan.squashed(signature.name)):
                with suppress(Inexact):
                    yield _example(row, signature, rows.line_num)


def _example(row: Mapping[str, str], signature: Signature, line: int) -> Example:
    attributes = _literal(row, "attributes") or {}
    if not isinstance(attributes, dict):
        raise Inexact
    inputs = _operands(row, "input")
    for place, (operand, port) in enumerate(zip(inputs, signature.inputs, strict=False)):
        if isinstance(operand, Tensor) and port.name in attributes:  # A constant input.
            inputs[place] = with_elements(operand, attributes[port.name])
    try:
        outputs = _operands(row, "output")
    except Inexact:
        outputs = []  # The cell names a rule, such as `ELEWISE`: `InferShape` knows it too.
    return Example(line, inputs, outputs, [attributes.get(port.name) for port in signature.attrs])


def _literal(row: Mapping[str, str], column: str) -> object:
    text = row.get(column, "").strip()
    try:
        return ast.literal_eval(text) if text else None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise Inexact from None


def _operands(row: Mapping[str, str], side: str) -> list[Operand]:
    shapes, *columns = (
        _literal(row, f"{side}_{name}") for name in ("shapes", "dtypes", "formats", "ori_shapes")
    )
    operands: list[Operand] = []
    for place, shape in enumerate(items_of(shapes)):
        cells = [_entry(column, place) for column in columns]
        if shape is None:
            operands.append(None)
        elif any(isinstance(item, tuple | list) for item in items_of(shape)):  # A tensor list.
            members = enumerate(items_of(shape))
            operands.append([_tensor(x, *(_entry(c, at) for c in cells)) for at, x in members])
        else:
            operands.append(_tensor(shape, *cells))
    return operands


def _entry(column: object, place: int) -> object:
    """One tensor's entry in a column. A column with a single entry gives it to every tensor."""
    if not isinstance(column, tuple | list):
        return column
    if len(column) == 1:
        return column[0]
    return column[place] if place < len(column) else None


def _tensor(shape: object, dtype: object, layout: object, origin: object) -> Tensor:
    layout = layout or "ND"
    return tensor_of(items_of(shape), dtype, layout, None if layout == "ND" else origin)
