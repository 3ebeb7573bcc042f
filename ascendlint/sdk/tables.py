"""The API tables: rows that give a call's names, its forms and the model that explains it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ascendlint.resources import MODELS, parse_toml
from ascendlint.sdk.forms import Form, parse_forms

if TYPE_CHECKING:
    from ascendlint.sdk.arguments import Arguments
    from ascendlint.specialise.values import Value

WAITS = "_sync"
INNER = "Impl"  # The SDK's inner form of a call, which may take pointers for tensors.


def words(value: str | list[str]) -> list[str]:
    """A list of names, which a table may write as one string."""
    return value.split() if isinstance(value, str) else value


def model_named(name: str) -> Callable[[Arguments], Any]:
    """A function in `sdk/models`, written as `module.function`."""
    module, function = name.split(".")
    home = import_module(f"ascendlint.sdk.models.{module}")
    found: Callable[[Arguments], Any] = getattr(home, function)
    return found


class Row:
    """`options` holds the row as written, over its file's defaults."""

    def __init__(self, options: Mapping[str, Any], tails: Mapping[str, list[str]]) -> None:
        self.options = options
        self.get: Callable[..., Any] = options.get
        self._tails = tails
        # Old names and C twins, each with the name under which its events go.
        self.current_names: dict[str, str] = {**self.get("formerly", {}), **self.get("twins", {})}

    @cached_property
    def forms(self) -> tuple[Form, ...]:
        """A form that ends in `+name` stands for one form for each of the file's `tails.name`."""
        found: list[Form] = []
        for text in self.get("forms", ["..."]):
            head, _, tail = text.partition("+")
            for ending in self._tails[tail] if tail else [""]:
                found += parse_forms(head + ending)
        return tuple(found)

    @cached_property
    def run(self) -> Callable[[Arguments], Value | None]:
        return model_named(self.options["model"])

    def full_names(self) -> Iterator[str]:
        """The full names of its functions, or of its methods as `Class.name`."""
        names = [*words(self.get("names", "")), *self.current_names]
        if self.get("waits"):
            names += [name + WAITS for name in names]
        namespaces = self.get("namespace", "")
        for namespace in [namespaces] if isinstance(namespaces, str) else namespaces:
            prefix = f"{namespace}::" if namespace else ""
            for owner in words(self.get("classes", "")) or [""]:
                for name in names:
                    yield f"{prefix}{owner}.{name}" if owner else prefix + name


class Table:
    def __init__(self) -> None:
        self.named: dict[str, list[Row]] = {}
        self.patterns: list[Row] = []

    def add(self, row: Row) -> None:
        for key in row.full_names():
            self.named.setdefault(key, []).append(row)
        if row.get("pattern"):
            self.patterns.append(row)

    def rows(self, key: str) -> list[Row]:
        """Those that name it, then those whose `pattern` matches it."""
        plain = key.removesuffix(WAITS)
        matching = [row for row in self.patterns if re.fullmatch(row.options["pattern"], plain)]
        return self.named.get(key, []) + matching


@cache
def read_data(name: str) -> dict[str, Any]:
    return parse_toml((MODELS / "api" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def table(name: str) -> Table:
    data = read_data(name)
    made = Table()
    for written in data["call"]:
        shared = data["like"][written["like"]] if "like" in written else {}
        made.add(Row({**data.get("defaults", {}), **shared, **written}, data.get("tails", {})))
    return made


@cache
def constructors() -> dict[str, list[list[str]]]:
    """For each struct of the SDK, the members that each of its constructors sets, in order."""
    return {
        name: [order.split() for order in orders]
        for name, orders in read_data("structs")["constructors"].items()
    }


@cache
def arities() -> dict[str, list[int]]:
    return {name: [len(order) for order in orders] for name, orders in constructors().items()}
