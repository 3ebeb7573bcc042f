"""An operator's tiling sources as one translation, and the functions that it registers."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeGuard

from ascendlint.events.target import Target
from ascendlint.frontend import read_unit
from ascendlint.frontend import syntax as s
from ascendlint.host.signatures import dtype_numbers
from ascendlint.project import scan
from ascendlint.project.build import path_suits
from ascendlint.project.operators import DEFINES_OPERATOR, Operator
from ascendlint.project.tree import SOURCE_SUFFIXES, Files
from ascendlint.resources import MODELS
from ascendlint.specialise import Translation
from ascendlint.specialise.concrete.expressions import LOGGING
from ascendlint.specialise.native import Library
from ascendlint.specialise.scopes import Declared, Namespace, flattened
from ascendlint.targets import has_registers

_PRELUDE = tuple(str(MODELS / "prelude" / name) for name in ("std.h", "tiling.h", "host.h"))
_MOST_TEXT = 250_000  # Characters. The evaluator's budget would not get through more.
_TEMPLATE = "__ascendlint_template"
_OTHER_JOBS = re.compile(r"op_api|infer_?shape|_proto\.|_def\.")
# Headers of the operator framework and its logging, for which the prelude stands in.
_FRAMEWORK = re.compile(
    r"(?:(?:op_common/)?(?:op_host/)?(?:util|log|err|platform|op_api|common)/)+\w+\.h"
    r"|(?:.*/)?(?:\w*(?:log|error|err)(?:_util|_def)?|tiling_(?:base_)?util|\w*_registry)\.h"
    r"|op_cache_tiling\.h|atvoss/.*"
)
_LOGGING = re.compile(rf"\b({LOGGING.pattern})\s*\(")
_REGISTERS = re.compile(r"\b(\w*REGISTER_\w*TILING_TEMPLATE\w*)\s*\(")
_MACRO_CALL = re.compile(r"\b([A-Z][A-Z0-9_]+)\s*\(")
_MACRO_DEFINED = re.compile(r"#\s*define\s+(\w+)\(")
_HOOK = r"\.\s*{}\s*(?:<[^()]*>\s*)?\(\s*&?([\w:]+)\s*[,)]"


class Registration(NamedTuple):
    tiling: Declared
    preparation: Declared | None  # It fills in what `GetCompileInfo` returns.


class HostSources(NamedTuple):
    translation: Translation
    registrations: list[Registration]
    templates: list[Declared]  # For each class in a registry, a function that tiles with it.
    # The project's headers that were left unread, though they define a macro that it then lacks.
    wanted_headers: frozenset[str]


def read_sources(
    files: Files,
    operator: Operator,
    target: Target,
    resolve: Callable[[str, str, bool], str | None],
    library: Library,
    opened: frozenset[str] = frozenset(),
) -> HostSources | None:
    """None unless every function that the operator registers for tiling was found.

    The `opened` headers are read although their names are the framework's.
    """
    texts = _texts(files, operator, target.arch)
    names = [found for text in texts.values() for found in _registered(text, operator.name)]
    if not names or sum(map(len, texts.values())) > _MOST_TEXT:
        return None
    root = os.path.join(operator.host, "<tiling>")
    lines = [*_macros(texts.values()), *(f'#include "{path}"' for path in texts)]
    unread: set[str] = set()

    def header(name: str, including: str, angled: bool) -> str | None:
        if name in texts:
            return name
        beside = os.path.normpath(os.path.join(os.path.dirname(including), name))
        is_framework = _FRAMEWORK.fullmatch(name) and not files.exists(beside)
        if not is_framework:
            return resolve(name, including, angled)
        path = resolve(name, including, angled) or ""
        if path and path not in opened:
            unread.add(path)
        return path if path in opened else ""

    data_types = ", ".join(f"{name} = {number}" for name, number in dtype_numbers().items())
    unit = read_unit(
        root,
        prelude=_PRELUDE,
        defines={
            "__ASCENDLINT_IS_3510": str(int(has_registers(target.arch))),
            "__ASCENDLINT_ARCH": target.arch,
            "__ASCENDLINT_DATA_TYPES": data_types,
        },
        resolve=header,
        overlay={**files.overlay, root: "\n".join(lines)},
    )
    translation = Translation(unit.declarations, library)
    _forget_namesakes(translation.root)
    registrations = []
    for tiling, preparation in names:
        if len(found := _functions(translation, tiling)) != 1:
            return None
        prepares = _functions(translation, preparation)
        registrations.append(Registration(found[0], prepares[0] if len(prepares) == 1 else None))
    templates = _functions(translation, _TEMPLATE)
    if templates and _has_templates_elsewhere(files, operator):
        templates = []
    lacking = {name for text in texts.values() for name in _MACRO_CALL.findall(text)} - unit.macros
    wanted = (x for x in unread if not lacking.isdisjoint(_MACRO_DEFINED.findall(files.text(x))))
    return HostSources(translation, registrations, templates, frozenset(wanted))


def _texts(files: Files, operator: Operator, arch: str) -> dict[str, str]:
    texts = {}
    for path in files.below(operator.host, SOURCE_SUFFIXES):
        name = os.path.relpath(path, operator.host)
        if path_suits(name, arch) and (path == operator.definition or not _OTHER_JOBS.search(name)):
            text = scan.without_comments(files.text(path))
            if "Tiling" in text and (
                path == operator.definition or not DEFINES_OPERATOR.search(text)
            ):
                texts[path] = text
    return texts


def _registered(text: str, operator: str) -> list[tuple[str, str]]:
    """The names of each tiling function, and of the function that prepares for it."""
    chains = re.findall(rf"IMPL_OP(?:_OPTILING)?\s*\(\s*{operator}\s*\)[^;]*", text)
    if len(DEFINES_OPERATOR.findall(text)) == 1:
        chains.append(text)
    found = []
    for chain in chains:
        preparation = re.search(_HOOK.format("TilingParse"), chain)
        for name in re.findall(_HOOK.format("(?:Set)?Tiling"), chain):
            found.append((name, preparation[1] if preparation else ""))
    return found


def _has_templates_elsewhere(files: Files, operator: Operator) -> bool:
    """Whether an operator beside it adds to its registry. Only a file that does is recorded."""
    scratch = Files(files.root, files.overlay)
    registers = re.compile(rf'TILING_TEMPLATE\w*\(\s*"?{operator.name}\b')
    category = os.path.dirname(operator.folder)
    for name in files.listing(category).folders:
        host = os.path.join(category, name, "op_host")
        for path in scratch.below(host, SOURCE_SUFFIXES) if host != operator.host else ():
            if "tiling" in path[len(host) :] and registers.search(scratch.text(path)):
                return files.exists(path)
    return False


def _macros(texts: Iterable[str]) -> list[str]:
    """Logging does nothing, and each class in a registry gets a function that uses it."""
    whole = "\n".join(texts)
    body = "{ Class made(context); return made.DoTiling(); }"
    function = f"ge::graphStatus {_TEMPLATE}(gert::TilingContext* context) {body}"
    return [
        *(f"#define {name}(...)" for name in sorted(set(_LOGGING.findall(whole)))),
        *(
            f"#define {x}(op, Class, ...) {function}"
            for x in sorted(set(_REGISTERS.findall(whole)))
        ),
    ]


def _is_definition(node: s.Stmt) -> TypeGuard[s.Function | s.Class | s.Variable]:
    if isinstance(node, s.Function):
        return node.body is not None
    if isinstance(node, s.Class):
        return node.members is not None
    return isinstance(node, s.Variable) and "extern" not in node.specifiers


def _forget_namesakes(namespace: Namespace) -> None:
    """Files that are compiled apart may each define a name. Read together, it means nothing."""
    for name, nodes in list(namespace.declared.items()):
        if len(nodes) > 1 and name != _TEMPLATE:
            definitions = filter(_is_definition, flattened(nodes))
            if len({node.position.path for node in definitions}) > 1:
                del namespace.declared[name]
    for inner in namespace.children.values():
        _forget_namesakes(inner)


def _functions(translation: Translation, name: str) -> list[Declared]:
    last = name.rpartition("::")[2]
    return [
        Declared(node, home)
        for deferred, home in translation.deferred
        if last in deferred.names and not deferred.owner
        for node in flattened((deferred,))
        if isinstance(node, s.Function) and node.body and not node.templates
    ]
