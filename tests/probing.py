"""Runs C++ through the evaluator alone. `probe(a, b)` is its only call that makes an event."""

import sys
from contextlib import suppress

from ascendlint.engine.runtime import run_deep
from ascendlint.events import program as p
from ascendlint.events import rewrite, terms
from ascendlint.events.scalar_checks import is_scalar_check
from ascendlint.events.target import Target
from ascendlint.frontend import read_unit
from ascendlint.resources import MODELS
from ascendlint.specialise import Instance, Translation, specialise
from ascendlint.specialise.native import Native
from ascendlint.specialise.values import Address, Float

TARGET = Target("test", (), {}, {})
PATH = "/probe/kernel.cpp"


def _probe(call):
    machine = call.machine
    values = [
        x.term if isinstance(x, Float) else x.place.address if isinstance(x, Address) else None
        for x in call.arguments
    ]
    pairs = zip(values, call.arguments, strict=True)
    values = tuple(machine.integer(x) if known is None else known for known, x in pairs)
    machine.emit(p.Operation(call.site, "probe", "summary", "S", params={"values": values}))


class Probes:
    scalar_types = {}

    def function(self, qualified):
        return Native(_probe) if qualified == "probe" else None

    def method(self, qualified_class, name):
        return None

    def load(self, machine, site, source):
        raise AssertionError("the test reads device memory")

    def finish(self, machine, site):
        pass


def translate(source):
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    terms.reset()
    unit = read_unit(PATH, prelude=[str(MODELS / "prelude" / "std.h")], overlay={PATH: source})
    return Translation(unit.declarations, Probes())


def programs_of(source, **options):
    unit = translate(source)
    return run_deep(
        lambda: [specialise(unit, x, Instance(TARGET, "aiv", **options)) for x in unit.entries()]
    )


def program_of(body, before="", parameters="", **options):
    source = f"{before}\n__global__ __aicore__ void kernel({parameters})\n{{\n{body}\n}}\n"
    return programs_of(source, **options)[0]


class _Left(Exception):
    pass


def probed(program, **inputs):
    """Every value that the program probes, in order, for these inputs.

    Undefined behaviour ends the list, with the id of its rule.
    """
    assert all(gap.reason.endswith("is used before it is set") for gap in program.gaps)
    known, found = {}, []

    def value(term):
        return rewrite.evaluate(term, lambda v: known.get(v, inputs.get(v.name, 0)))

    def loop(statement):
        known.update({x.variable: value(x.first) for x in statement.carried})
        known[statement.index] = 0
        while value(statement.condition):
            assert known[statement.index] < 100_000
            run(statement.body)
            known.update({x.variable: value(x.next) for x in statement.carried})
            known[statement.index] += 1

    def run(body):
        for statement in body:
            if isinstance(statement, p.If):
                run(statement.then if value(statement.condition) else statement.otherwise)
            elif isinstance(statement, p.Exit):
                raise _Left(statement.label)
            elif isinstance(statement, (p.Block, p.Loop)):
                try:
                    loop(statement) if isinstance(statement, p.Loop) else run(statement.body)
                except _Left as left:
                    if left.args[0] != statement.label:
                        raise
            elif isinstance(statement, p.Operation):
                found.extend(map(value, statement.params["values"]))
            elif is_scalar_check(statement) and not value(statement.requires[0].condition):
                found.append(statement.requires[0].rule)
                raise _Left(None)

    with suppress(_Left):
        run(program.body)
    return found
