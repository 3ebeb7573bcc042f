"""A source unit's declarations, indexed once and shared by every variant that is run on it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from ascendlint.frontend import syntax as s
from ascendlint.positions import Position
from ascendlint.resources import MODELS
from ascendlint.specialise.assumptions import function_below
from ascendlint.specialise.native import Library
from ascendlint.specialise.scopes import (
    ClassScope,
    Declared,
    Namespace,
    declared_names,
    flattened,
    owner_name,
)
from ascendlint.specialise.values import Value

if TYPE_CHECKING:
    from ascendlint.events.target import Target
    from ascendlint.specialise.launches import Launch
    from ascendlint.specialise.shortcuts import Search

_MODELS: Final = str(MODELS)


class Entry(NamedTuple):
    """A `__global__` function."""

    name: str
    position: Position
    specifiers: frozenset[str]
    template_parameters: s.Template
    parameters: tuple[s.Parameter, ...]
    node: s.Function | s.Unreadable
    scope: Namespace
    assumptions: tuple[s.Assume, ...]  # Those that stand above it, outside any function.


def _behind_alias(namespace: Namespace, name: str) -> str:
    """Older SDKs have a namespace where newer ones have an alias, and kernels reopen it."""
    for node in namespace.declared.get(name, ()):
        if isinstance(node, s.Alias) and isinstance(node.target, s.Name) and node.target.plain:
            return node.target.plain
    return name


def _is_entry(node: s.Stmt) -> bool:
    return getattr(node, "is_entry", False) or "global" in getattr(node, "specifiers", ())


Ways = set[tuple[s.If, bool]]  # Each `if` that runs have met, with each way that it went.


class Translation:
    def __init__(
        self, declarations: Iterable[s.Stmt], library: Library, ways: Ways | None = None
    ) -> None:
        self.library = library
        self.ways = set() if ways is None else ways
        self.root = Namespace(None, "")
        self.outside: dict[tuple[str, str], list[Declared]] = {}  # By owner and member.
        self.deferred: list[Declared] = []
        self._entries: list[tuple[Declared, tuple[s.Assume, ...]]] = []
        self._assumptions: list[s.Assume] = []
        self._launches: dict[Any, list[Launch]] | None = None
        self.preconditions: dict[s.Function, tuple[s.Assume, ...]] = {}
        self._index(declarations, self.root)
        if self._entries:  # Those that follow the last entry are about it.
            last, assumptions = self._entries[-1]
            self._entries[-1] = (last, (*assumptions, *self._assumptions))

        self.class_indexes: dict[s.Class, ClassScope] = {}  # Its first instance's.
        self.constant_calls: dict[Any, Value] = {}
        self.chosen: dict[Any, Any] = {}
        self.found: dict[str, Any] = {}
        self.pattern_names: dict[s.Node, tuple[str, ...]] = {}
        self.counts_up: dict[s.Alias, bool] = {}
        self.searches: dict[s.Stmt, Search | None] = {}
        self.pending_seen = 0  # Lookups that meet an unfinished declaration are not remembered.
        self.is_finding_namespace = False
        self.nesting = 0

    def add_file(self, declarations: Iterable[s.Stmt]) -> Namespace:
        """Index a source file that is compiled apart, and give its own global namespace."""
        root = Namespace(None, "")
        self._index(declarations, root)
        return root

    def _index(self, declarations: Iterable[s.Stmt], namespace: Namespace) -> None:
        above: list[s.Assume] = []
        for node in declarations:
            if isinstance(node, s.Namespace):
                inner = namespace.children.get(_behind_alias(namespace, node.name))
                if inner is None:
                    inner = Namespace(namespace, namespace.qualify(node.name))
                    namespace.children[node.name] = inner
                    if node.inline:
                        namespace.inline.append(inner)
                self._index(node.members, inner)
            elif isinstance(node, s.Block):
                self._index(node.statements, namespace)
            elif isinstance(node, s.Using) and node.namespace:
                namespace.directives.append(node.name)
            elif isinstance(node, s.Assume):
                above.append(node)
            else:
                if (
                    above
                    and not _is_entry(node)
                    and (function := function_below(above, node, False))
                ):
                    self.preconditions[function] = tuple(above)
                    above.clear()
                self._assumptions += above
                above.clear()
                self._declare(node, namespace)
        self._assumptions += above

    def _declare(self, node: s.Stmt, namespace: Namespace) -> None:
        owner = owner_name(node)
        for name in declared_names(node):
            if owner:
                self.outside.setdefault((owner, name), []).append(Declared(node, namespace))
            else:
                namespace.declared.setdefault(name, []).append(node)
        if isinstance(node, s.Deferred):
            self.deferred.append(Declared(node, namespace))
        if _is_entry(node):
            self._entries.append((Declared(node, namespace), tuple(self._assumptions)))
            self._assumptions.clear()

    def is_prelude(self, position: Position) -> bool:
        return position.path.startswith(_MODELS)

    def entries(self) -> list[Entry]:
        found = []
        for (declaration, namespace), assumptions in self._entries:
            assert isinstance(namespace, Namespace)
            for node in flattened((declaration,)):
                if isinstance(node, s.Unreadable):
                    name = next(iter(node.names or declared_names(declaration)), "kernel")
                    found.append(
                        Entry(name, node.position, frozenset(), (), (), node, namespace, ())
                    )
                elif isinstance(node, s.Function) and node.body and "global" in node.specifiers:
                    found.append(
                        Entry(
                            node.name.parts[-1].name,
                            node.position,
                            node.specifiers,
                            node.templates[-1] if node.templates else (),
                            node.signature.get().parameters,
                            node,
                            namespace,
                            assumptions,
                        )
                    )
        return found

    def launches(self, entry: Entry, target: Target | None = None) -> list[Launch]:
        """How the host code of this unit launches the entry."""
        from ascendlint.specialise.launches import find_launches

        if self._launches is None:
            self._launches = find_launches(self, target)
        return self._launches.get(entry.node, [])
