"""The event program as text, for `ascendlint events`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ascendlint.events import program as p
from ascendlint.events.nodes import Node, Var
from ascendlint.events.regions import Place, Region
from ascendlint.events.spelling import spell
from ascendlint.events.traverse import field_names, statements


def format_kernel(kernel: p.Kernel) -> str:
    facts = [kernel.target.arch, kernel.task_type, kernel.variant]
    lines = [f"kernel {kernel.name} ({', '.join(fact for fact in facts if fact)})"]
    for program in kernel.programs:
        lines.append(f"  core {program.core}:")
        lines.extend(format_program(program, "    "))
    return "\n".join(lines)


def format_program(program: p.Program, indent: str = "") -> list[str]:
    return list(_Printer(program).body(program.body, indent))


class _Printer:
    def __init__(self, program: p.Program) -> None:
        self.program = program
        self.names: dict[Var, str] = {}
        self.uses: dict[str, int] = {}
        self.left = {s.label for s in statements(program.body) if isinstance(s, p.Exit)}

    def name(self, variable: Var) -> str:
        if variable not in self.names:
            count = self.uses[variable.name] = self.uses.get(variable.name, 0) + 1
            self.names[variable] = variable.name + (f"#{count}" if count > 1 else "")
        return self.names[variable]

    def value(self, value: Any) -> str:
        if isinstance(value, Node):
            return spell(value, self.name)
        if isinstance(value, Place):
            return self.place(value)
        if isinstance(value, Region):
            dims = "".join(f" x {self.value(n)} every {self.value(by)}" for n, by in value.dims)
            about = "" if value.exact else "within "
            return f"{about}{self.place(value.place)} for {self.value(value.width)} B{dims}"
        if isinstance(value, tuple):
            return f"[{', '.join(map(self.value, value))}]"
        return str(value)

    def place(self, place: Place) -> str:
        buffer = place.buffer
        known = isinstance(buffer, int) and 0 <= buffer < len(self.program.buffers)
        name = f" {self.program.buffers[buffer].name}" if isinstance(buffer, int) and known else ""
        return f"{place.memory or 'unset'}{name} at {self.value(place.address)}"

    def body(self, body: p.Body, indent: str) -> Iterator[str]:
        for statement in body:
            position = statement.site.position
            where = f"{os.path.basename(position.path)}:{position.line}"
            yield f"{indent}{self.head(statement)}    # {where}"
            yield from self.rest(statement, indent)

    def head(self, s: p.Statement) -> str:
        result = getattr(s, "result", None)
        start = f"{self.name(result)} = " if isinstance(result, Var) else ""
        if isinstance(s, p.If):
            return f"if {self.value(s.condition)}:"
        if isinstance(s, p.Loop):
            label = f"L{s.label}: " if s.label in self.left else ""
            if s.trips is not None:
                return f"{label}for {self.name(s.index)} below {self.value(s.trips)}:"
            return f"{label}for {self.name(s.index)} while {self.value(s.condition)}:"
        if isinstance(s, (p.Block, p.Exit)):
            return f"L{s.label}:" if isinstance(s, p.Block) else f"exit L{s.label}"
        if isinstance(s, p.Operation):
            return f"{start}{s.pipe} {s.name}"
        if isinstance(s, p.VectorFunction):
            return f"V function {s.name}:"
        if isinstance(s, (p.SetFlag, p.WaitFlag)):
            return f"{type(s).__name__} {s.source}_{s.destination} {self.value(s.id)}"
        if isinstance(s, p.QueueOp):
            tensor = f" ({self.place(s.tensor)})" if s.tensor else ""
            return f"{start}{s.action} {self.program.queues[s.queue].name}{tensor}"
        shown: list[str] = []
        for name in field_names(type(s)):
            value = getattr(s, name)
            if isinstance(value, dict):
                shown.extend(f"{key}={self.value(item)}" for key, item in value.items())
            elif name not in ("result", "requires") and value not in ("", (), None):
                shown.append(value if isinstance(value, str) else f"{name}={self.value(value)}")
        return " ".join((start + type(s).__name__, *shown))

    def rest(self, s: p.Statement, indent: str) -> Iterator[str]:
        inner = indent + "  "
        if isinstance(s, p.If):
            yield from self.body(s.then, inner)
            if s.otherwise:
                yield indent + "else:"
                yield from self.body(s.otherwise, inner)
        elif isinstance(s, (p.Block, p.Loop, p.VectorFunction)):
            yield from self.body(s.body, inner)
            for variable, first, following in s.carried if isinstance(s, p.Loop) else ():
                start = self.value(first)
                yield f"{inner}next {self.name(variable)} = {self.value(following)}, from {start}"
        elif isinstance(s, p.Operation):
            yield from (f"{inner}  reads {self.value(region)}" for region in s.reads)
            yield from (f"{inner}  writes {self.value(region)}" for region in s.writes)
            yield from self.body(s.threads.body if s.threads else (), inner)
