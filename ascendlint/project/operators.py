"""An operator as its host code defines it: chips, kernel files, and rows of data types."""

from __future__ import annotations

import json
import os
import re
from dataclasses import field
from itertools import islice, product
from typing import Any

from ascendlint.project import scan
from ascendlint.project.dtypes import Row, dtype_named, tensor_macros
from ascendlint.project.tree import SOURCE_SUFFIXES, Files, ancestors
from ascendlint.records import record
from ascendlint.targets import CHIPS

_MOST_ROWS = 4096
DEFINES_OPERATOR = re.compile(r"class\s+(\w+)\s*(?:final\s*)?:\s*public\s+(?:\w+::)*OpDef\b")
_BLANK_CONFIG = re.compile(r'\bOpAICoreConfig\s+(\w+)\s*(?:;|\(\s*")')
_CALL = re.compile(
    r"(?:(\w+)(?:\s*\(\s*\))?\s*(?:\.|->)\s*)?"
    r"\b(Input|Output|ParamType|DataType(?:List)?|Format(?:List)?|Follow|AddConfig|ExtendCfgInfo)\s*\("
)
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@record
class _Tensor:
    dtypes: list[str] | None = None  # None when the list is computed.
    formats: list[str] | None = None
    any_of: bool = False  # `DataTypeList`: each type goes with every row.
    follows: str = ""
    list_name: str = ""  # Tensors that draw on one named list have one type.
    is_required: bool = True  # It is neither optional nor a list.


# Whether it is an output, and its name. An in-place tensor is both an input and an output.
_Port = tuple[bool, str]


@record
class _Config:
    tensors: dict[_Port, _Tensor] = field(default_factory=dict)
    kernel_file: str = ""


@record
class Operator:
    folder: str  # It holds `op_kernel` and `op_host`.
    name: str = ""  # "AddCustom".
    definition: str = ""  # The path of the file with its `OpDef`.
    common: _Config = field(default_factory=_Config)
    chips: dict[str, _Config] = field(default_factory=dict)
    interfaces: set[str] = field(default_factory=set)  # Each `opInterface.value`, as it is written.
    is_plain: bool = True  # Each tensor and each chip's configuration is written out in place.

    @property
    def host(self) -> str:
        return os.path.join(self.folder, "op_host")

    def tensors(self, output: bool) -> list[str]:
        return [name for is_output, name in self.common.tensors if is_output == output]

    def fixed_tensors(self) -> set[tuple[bool, int]]:
        """Each output or input, by its place, that no optional tensor or list comes before."""
        configs = (self.common, *self.chips.values())
        loose = {port for x in configs for port, t in x.tensors.items() if not t.is_required}
        return {
            (is_output, place)
            for is_output in ((False, True) if self.is_plain else ())
            for place in range(len(self.tensors(is_output)))
            if loose.isdisjoint((is_output, x) for x in self.tensors(is_output)[: place + 1])
        }

    def entry_names(self, stem: str) -> list[str]:
        """What the entry may be called, if the definition shows that it lies in this file.

        By default the file and the entry have the operator's name: `gru_cell` for `GRUCell`.
        """
        usual = _WORD_START.sub("_", self.name).lower()
        files = {x.kernel_file for x in (self.common, *self.chips.values())} - {""} or {usual}
        if not self.is_plain or stem not in files or any(x[0] != '"' for x in self.interfaces):
            return []
        return [*sorted(x.strip('"') for x in self.interfaces), usual]

    def targets(self, stem: str) -> list[str]:
        """The targets for which the kernel file of this name is built."""
        files = {
            arch: self.chips[chip].kernel_file or self.common.kernel_file
            for arch, chips in CHIPS.items()
            for chip in reversed(chips)
            if chip in self.chips
        }
        named = [arch for arch, file in files.items() if os.path.basename(file) == stem]
        unnamed = [arch for arch, file in files.items() if not file]
        if scan.squashed(stem) == scan.squashed(self.name):
            return [arch for arch in files if arch in named or arch in unnamed]
        return named or unnamed


def find_operator(files: Files, unit: str) -> Operator | None:
    """The operator that a kernel file belongs to, if it lies in the usual layout."""
    for folder in ancestors(os.path.dirname(unit), files.root):
        if os.path.basename(folder) == "op_kernel":
            operator = Operator(os.path.dirname(folder))
            break
    else:
        if "op_host" not in files.listing(os.path.dirname(unit)).folders:
            return None
        operator = Operator(os.path.dirname(unit))
    paths = files.below(operator.host, SOURCE_SUFFIXES)
    # If each chip has a definition of its own, `op_kernel/arch35` goes with `op_host/arch35`.
    twin = os.path.join(operator.host, os.path.basename(os.path.dirname(unit)))
    paths.sort(key=lambda path: os.path.dirname(path) != twin)
    stem = scan.squashed(os.path.splitext(os.path.basename(unit))[0])
    folder_name = scan.squashed(os.path.basename(operator.folder))

    def fit(name: str) -> tuple[int, bool]:
        name = scan.squashed(name)
        return len(name) * stem.startswith(name), name == folder_name

    # A folder that several operators share may keep only some of them in `_def` files.
    classes = _classes(files, [x for x in paths if os.path.splitext(x)[0].endswith("_def")])
    if not any(scan.squashed(found[0]) in (stem, folder_name) for found in classes):
        classes = list(dict.fromkeys([*classes, *_classes(files, paths)]))
    if classes:
        name, path, text, start, end = max(classes, key=lambda found: fit(found[0]))
        if len(classes) == 1 or any(fit(name)):
            added = re.findall(r"\bOP_ADD\s*\(\s*(\w+)", text)  # It may name an alias of the class.
            operator.name = added[0] if len(added) == len(classes) == 1 else name
            operator.definition = path
            _read_definition(operator, text, 0 if len(classes) == 1 else start, end)
    return operator


def _classes(files: Files, paths: list[str]) -> list[tuple[str, str, str, int, int]]:
    """Each `OpDef` class: its name, its file, that file's text, and where it starts and ends."""
    classes = []
    for path in paths:
        if "OpDef" in files.text(path):
            text = scan.without_comments(files.text(path))
            starts = list(DEFINES_OPERATOR.finditer(text))
            ends = [match.start() for match in starts[1:]] + [len(text)]
            classes += [
                (m[1], path, text, m.end(), end) for m, end in zip(starts, ends, strict=False)
            ]
    return classes


def _read_definition(operator: Operator, text: str, start: int, end: int) -> None:
    configs = {"": operator.common, "this": operator.common, "AICore": operator.common}
    tensor, added = _Tensor(), set[str]()
    for call in _CALL.finditer(text, start, end):
        arguments, _ = scan.arguments_at(text, call.end() - 1)
        if not arguments:
            continue
        owner, method, first = call[1] or "", call[2], arguments[0].strip('"')
        if method in ("Input", "Output"):
            tensor = _Tensor()
            names = _looped_names(first, text[: call.start()]) if first == arguments[0] else []
            ports = [(method == "Output", name) for name in names or [first]]
            configs.setdefault(owner, _Config()).tensors |= dict.fromkeys(ports, tensor)
            operator.is_plain &= first != arguments[0]
        elif method == "ParamType":
            tensor.is_required = first.endswith("REQUIRED")
        elif method.startswith("DataType"):
            tensor.dtypes = _list_of(first, text, call.start())
            tensor.any_of = method.endswith("List")
            # A generator that multiplies named lists: `DataType({all.Column("outputs")})`.
            if not tensor.dtypes and (named := re.search(r'\(\s*"(\w+)"\s*\)', arguments[0])):
                tensor.dtypes, tensor.any_of = _list_of(named[1], text, call.start()), True
                tensor.list_name = named[1]
        elif method.startswith("Format"):
            tensor.formats = _list_of(first, text, call.start())
        elif method == "Follow":
            tensor.follows = first
        elif method == "AddConfig":
            config = configs.setdefault(arguments[1], _Config()) if arguments[1:] else _Config()
            added.update(arguments[1:])
            operator.is_plain &= first != arguments[0]
            operator.chips[first.lower()] = _Config(dict(config.tensors), config.kernel_file)
        elif first == "opInterface.value":
            operator.interfaces.update(arguments[1:])
        elif first == "opFile.value" and arguments[1:]:
            statement = text[text.rfind(";", 0, call.start()) + 1 : call.start() + len(call[0])]
            head = scan.IDENTIFIER.search(statement.rpartition("{")[2])
            config = configs.setdefault(head[0] if head else owner, _Config())
            config.kernel_file = arguments[1].strip('"')
    filled = {name for name, x in configs.items() if x.tensors and x is not operator.common}
    operator.is_plain &= filled <= added <= set(_BLANK_CONFIG.findall(text))


def _looped_names(variable: str, before: str) -> list[str]:
    """The names that `variable` takes in `for (auto variable : names)`, the last such loop."""
    loops = re.findall(rf"\b{re.escape(variable)}\s*:\s*(\w+|\{{[^{{}}]*\}})\s*\)", before)
    if loops and loops[-1].isidentifier():
        loops = re.findall(rf"\b{loops[-1]}\s*(?:\[\w*\]\s*)?=?\s*(\{{[^{{}}]*\}})", before)
    return re.findall(r'"(\w+)"', loops[-1]) if loops else []


def _list_of(expression: str, text: str, before: int, depth: int = 0) -> list[str] | None:
    """The enumerators in a braced list, or in the list that a name was given."""
    if expression.startswith("{"):
        items = [item.rpartition("::")[2].strip() for item in scan.arguments_at(expression, 0)[0]]
        if len(items) == 1 and not items[0].startswith(("DT_", "FORMAT_")):
            return _list_of(items[0], text, before, depth + 1)
        return items if all(item.startswith(("DT_", "FORMAT_")) for item in items) else None
    if depth > 4 or not expression.isidentifier():
        return None
    pattern = rf"(?:#define\s+{expression}\b[\s\\]*|\b{expression}\s*(?:=\s*|(?=\{{)))(\{{|\w+\s*;)"
    given = list(re.finditer(pattern, text[:before]))
    if not given or re.search(rf"\b{expression}\s*\.\s*(push|emplace|insert)", text):
        return None
    start = given[-1].start(1)
    if text[start] != "{":
        return _list_of(given[-1][1].rstrip("; \n"), text, start, depth + 1)
    braces = text[start : scan.arguments_at(text, start)[1]].replace("\\", "")
    return _list_of(braces, text, start, depth + 1)


def listed_dtypes(operator: Operator, chip: str) -> dict[tuple[bool, int], tuple[list[str], bool]]:
    """The types of each output or input, by its place, and whether they run parallel to others."""
    tensors = {**operator.common.tensors, **operator.chips[chip].tensors}
    found = {}
    for is_output in (False, True):
        for place, name in enumerate(operator.tensors(is_output)):
            tensor = tensors[is_output, name]
            source = tensor if tensor.dtypes else _by_name(tensors).get(tensor.follows, tensor)
            if source.dtypes:
                found[is_output, place] = source.dtypes, not source.any_of
    return found


def dtype_rows(files: Files, operator: Operator, arch: str) -> tuple[list[Row], str]:
    """The rows that the operator supports on a target, and the file that lists them."""
    chips = [chip for chip in CHIPS.get(arch, ()) if chip in operator.chips]
    configs = [operator.chips[chip] for chip in chips] or [_Config()]
    tables = [_rows_of(_by_name(operator.common.tensors | x.tensors)) for x in configs]
    if all(whole for _, whole in tables) and tables[0][0]:
        return [row for rows, _ in tables for row in rows], operator.definition
    return binary_rows(files, operator, arch) or (tables[0][0], operator.definition)


def binary_rows(files: Files, operator: Operator, arch: str) -> tuple[list[Row], str] | None:
    """The macros of each binary that a `_binary.json` has built, and the path of that file."""
    for chip in CHIPS.get(arch, ()):
        for path in files.below(os.path.join(operator.host, "config", chip), ("_binary.json",)):
            if rows := _binary_rows(files.text(path), operator.name):
                return rows, path
    return None


def _by_name(tensors: dict[_Port, _Tensor]) -> dict[str, _Tensor]:
    """As the macros of data types name them. An in-place tensor goes by its input."""
    return {name: tensors.get((False, name), x) for (_, name), x in tensors.items()}


def _rows_of(tensors: dict[str, _Tensor]) -> tuple[list[Row], bool]:
    """The rows of parallel lists, and whether every tensor's list could be read."""
    listed = {name: tensor for name, tensor in tensors.items() if tensor.dtypes}
    whole = all(name in listed or tensor.follows in listed for name, tensor in tensors.items())
    free = {t.list_name or n: t.dtypes or [] for n, t in listed.items() if t.any_of}
    height = max((len(t.dtypes or ()) for t in listed.values() if not t.any_of), default=1)
    rows: list[Row] = []
    combinations = ((n, choices) for choices in product(*free.values()) for n in range(height))
    for index, choices in islice(combinations, _MOST_ROWS):
        chosen = dict(zip(free, choices, strict=True))
        row: dict[str, str] = {}
        for name, tensor in tensors.items():
            source = name if name in listed else tensor.follows
            if source not in listed:
                continue
            dtypes = listed[source].dtypes or []
            formats = tensor.formats or listed[source].formats or ["FORMAT_ND"]
            spelt = chosen.get(listed[source].list_name or source) or dtypes[index % len(dtypes)]
            if (dtype := dtype_named(spelt)) is None:
                break  # No kernel type stands for it, so no kernel is built for this row.
            row.update(tensor_macros(name, dtype, formats[index % len(formats)]))
        else:
            rows.append(row)
    return [row for row in rows if row], whole


def _binary_rows(text: str, name: str) -> list[Row]:
    rows: list[Row] = []
    try:
        data = json.loads(text)
        if name and data.get("op_type", name) != name:
            return []
        for binary in data["op_list"]:
            row: dict[str, str] = {}
            for entry in (*binary.get("inputs", ()), *binary.get("outputs", ())):
                tensor: Any = entry[0] if isinstance(entry, list) and entry else entry
                if tensor and (dtype := dtype_named(str(tensor.get("dtype")))):
                    layout = "FORMAT_" + tensor.get("format", "ND")
                    row.update(tensor_macros(tensor["name"], dtype, layout))
            rows.append(row)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
    return [row for row in rows if row]
