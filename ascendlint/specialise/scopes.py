"""Scopes, and the things other than types and values that a name can stand for."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from ascendlint.frontend import syntax as s
from ascendlint.specialise import types
from ascendlint.specialise.native import Native
from ascendlint.specialise.types import ClassType, Type
from ascendlint.specialise.values import Object, Value

CONSTRUCTOR: Final = "new"
DESTRUCTOR: Final = "~"
_WRAPPERS: Final = (s.Deferred, s.Block)


class Scope:
    """A block, or the parameters of a function or template."""

    __slots__ = ("constants", "names", "parent", "usings")

    def __init__(self, parent: Scope | None, names: dict[str, Any] | None = None) -> None:
        self.parent = parent
        self.names: dict[str, Any] = {} if names is None else names
        self.usings: tuple[Namespace, ...] = ()
        self.constants: tuple[str, ...] = ()  # The variables among `names` that are `const`.


class IndexedScope(Scope):
    """A scope whose declarations are indexed by name, and given meaning when looked up."""

    __slots__ = ("declared", "enums", "own", "qualified", "visible")

    def __init__(self, parent: Scope | None, qualified: str) -> None:
        super().__init__(parent)
        self.qualified = qualified
        self.declared: dict[str, list[s.Stmt]] = {}
        self.own: dict[str, Any] = {}
        self.visible: dict[Any, Any] = {}
        self.enums: dict[s.Enum, types.EnumType] = {}

    def qualify(self, name: str) -> str:
        return f"{self.qualified}::{name}" if self.qualified else name


class Namespace(IndexedScope):
    __slots__ = ("children", "directives", "inline")

    def __init__(self, parent: Namespace | None, qualified: str) -> None:
        super().__init__(parent, qualified)
        self.children: dict[str, Namespace] = {}
        self.inline: list[Namespace] = []
        self.directives: list[s.Name] = []  # `using namespace`, until they become `usings`.


class ClassScope(IndexedScope):
    __slots__ = (
        "absent",
        "aliases",
        "bases",
        "data",
        "inherits_constructors",
        "is_prelude",
        "overlaid",
        "type",
        "unknown_base",
    )

    def __init__(self, parent: Scope, type: ClassType) -> None:
        super().__init__(parent, type.qualified)
        self.type = type
        self.bases: list[ClassType] = []
        self.unknown_base = ""
        self.absent: set[str] = set()  # Names known not to be its own members.
        self.data: list[s.Variable] = []
        self.aliases: dict[str, str] = {}  # Further names that an anonymous union gives a member.
        # Members that share their memory, and whether each starts where the one before it ends.
        self.overlaid: dict[s.Variable, bool] = {}
        self.inherits_constructors = False
        self.is_prelude = False

    def share_index(self, other: ClassScope) -> None:
        """Another instance of the same template has the same members."""
        self.declared, self.data, self.aliases = other.declared, other.data, other.aliases
        self.inherits_constructors, self.absent = other.inherits_constructors, other.absent
        self.is_prelude, self.overlaid = other.is_prelude, other.overlaid


class MemberScope(Scope):
    """A class's members, in front of the names of another source file than the class's own."""

    __slots__ = ("members",)

    def __init__(self, parent: Scope, members: ClassScope) -> None:
        super().__init__(parent)
        self.members = members


def root_of(scope: Scope) -> Namespace:
    """The global namespace of the source file that the scope is in."""
    while scope.parent is not None:
        scope = scope.parent
    assert isinstance(scope, Namespace)
    return scope


class Declared(NamedTuple):
    """A declaration, with the scope that it stands in."""

    node: Any
    scope: Scope


class ClassTemplate:
    __slots__ = ("instances", "name", "parameters", "partials", "primary", "qualified")

    def __init__(
        self, name: str, qualified: str, primary: Declared, parameters: s.Template
    ) -> None:
        self.name = name
        self.qualified = qualified
        self.primary = primary
        self.parameters = parameters
        self.partials: list[Declared] = []
        self.instances: dict[Any, ClassType] = {}


class AliasTemplate:
    __slots__ = ("instances", "node", "scope")

    def __init__(self, node: s.Alias, scope: Scope) -> None:
        self.node = node
        self.scope = scope
        self.instances: dict[Any, Any] = {}


class VariableTemplate:
    __slots__ = ("instances", "parameters", "partials", "primary")

    def __init__(self, primary: Declared, partials: list[Declared]) -> None:
        self.primary = primary
        self.parameters: s.Template = primary.node.templates[-1]
        self.partials = partials
        self.instances: dict[Any, Global] = {}


class Global:
    """A variable outside any function call, initialised when it is first used."""

    __slots__ = ("constant", "is_const", "is_pending", "node", "scope")

    def __init__(self, node: s.Variable, scope: Scope) -> None:
        self.node = node
        self.scope = scope
        self.constant: Value | None = None
        self.is_const = False
        self.is_pending = False


class Field(NamedTuple):
    """A non-static data member, before it is known of which object."""

    owner: ClassType
    name: str


class Pack:
    __slots__ = ("items",)

    def __init__(self, items: list[Any]) -> None:
        self.items = items


class Functions(Value):
    """An overload set, with any template arguments that were written after its name."""

    __slots__ = ("arguments", "candidates", "name", "natives", "owner")
    type = types.FUNCTION

    def __init__(
        self,
        name: str,
        candidates: tuple[Declared, ...],
        natives: tuple[Native, ...] = (),
        owner: ClassType | None = None,  # The class whose native methods `natives` are.
        arguments: tuple[Any, ...] | None = None,
    ) -> None:
        self.name = name
        self.candidates = candidates
        self.natives = natives
        self.owner = owner
        self.arguments = arguments

    def given(self, arguments: tuple[Any, ...]) -> Functions:
        return Functions(self.name, self.candidates, self.natives, self.owner, arguments)

    def joined(self, other: Functions) -> Functions:
        candidates = tuple(dict.fromkeys(self.candidates + other.candidates))
        natives = tuple(dict.fromkeys(self.natives + other.natives))
        return Functions(self.name, candidates, natives, self.owner or other.owner, self.arguments)


class Closure(Value):
    __slots__ = ("functions", "this", "type")
    type: Type

    def __init__(self, functions: Functions, this: Object | None, type: Type) -> None:
        self.functions = functions
        self.this = this
        self.type = type


def declared_names(node: s.Stmt) -> tuple[str, ...]:
    if isinstance(node, (s.Deferred, s.Unreadable)):
        return node.names
    if isinstance(node, (s.Function, s.Variable, s.Class)):
        return (node.name.parts[-1].name,)
    if isinstance(node, s.Alias):
        return (node.name,)
    if isinstance(node, s.Enum):
        return (node.name,) if node.scoped else (node.name, *node.item_names)
    if isinstance(node, s.Using) and not node.namespace:
        return (node.name.parts[-1].name,)
    return ()


def owner_name(node: s.Stmt) -> str:
    """For a member defined outside its class or namespace, the name of that."""
    if isinstance(node, s.Deferred):
        return node.owner
    if isinstance(node, (s.Function, s.Variable, s.Class)) and len(node.name.parts) > 1:
        return node.name.parts[-2].name
    return ""


def flattened(nodes: Any) -> list[s.Stmt]:
    """Declarations, with deferred ones parsed and lists of declarators spliced."""
    found: list[s.Stmt] = []
    for node in nodes:
        if isinstance(node, s.Deferred):
            for inner in node.declarations.get():
                found += flattened((inner,)) if isinstance(inner, _WRAPPERS) else (inner,)
        elif isinstance(node, s.Block):
            found.extend(flattened(node.statements))
        else:
            found.append(node)
    return found
