"""Random nests of loops that move an offset, each judged against simply running it."""

import os
import random

import pytest

ROOM = 128  # Floats in the buffer.
SEEDS = range(int(os.environ.get("ASCENDLINT_SEEDS", "150")))


class Nest:
    """The same program as C++ and as Python. `a` and `b` count blocks of 8 floats."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.cpp, self.python = (
            ["int64_t a = 0, b = 1;"],
            ["def kernel(n, touched):", "    a, b = 0, 1"],
        )
        self.is_placed = False
        self.loop(["a", "b", "n"], 0)
        if not self.is_placed:
            self.access(0)

    def add(self, depth, cpp, python):
        self.cpp.append(cpp)
        self.python.append("    " * (depth + 1) + python)

    def access(self, depth):
        self.is_placed = True
        self.add(depth, "Duplicate(ub[a * 8], 0.0f, 8);", "touched.append(a * 8)")

    def loop(self, names, depth):
        index, pick = f"i{len(self.cpp)}", self.random.choice
        trips = pick(["2", "3", "5", "n", "n + 1", names[-1]])
        head = f"for (int64_t {index} = 0; {index} < {trips}; ++{index}) {{"
        python = f"for {index} in range({trips}):"
        if pick([False, False, True]):
            head = f"for (int64_t {index} = {trips}; {index} > 0; {index} -= 2) {{"
            python = f"for {index} in range({trips}, 0, -2):"
        self.add(depth, head, python)
        self.add(depth + 1, "", "pass")
        for _ in range(self.random.randint(2, 4)):
            self.statement([*names, index], depth + 1)
        self.cpp.append("}")

    def statement(self, names, depth):
        pick, roll = self.random.choice, self.random.random()
        test = f"{pick(names)} {pick(['==', '<', '>'])} {pick([*names, '1', '2', '4'])}"
        if roll < 0.25 and len(names) < 6:
            self.loop(names, depth)
        elif roll < 0.45 and not self.is_placed:
            self.access(depth)
        elif roll < 0.55:
            word = pick(["break", "continue", "return"])
            self.add(depth, f"if ({test}) {word};", f"if {test}: {word}")
        elif roll < 0.65:
            change = pick(["a = 0", "a = b", "a -= 1", "b = 1 - b", "a = a * 2"])
            self.add(depth, f"if ({test}) {change};", f"if {test}: {change}")
        else:
            target, x, y = pick("aab"), pick([*names[2:], "1", "2"]), pick(["b", "0", "1"])
            y = "1" if target == y else y
            cpp, python = f"{test} ? {x} : {y}", f"{x} if {test} else {y}"
            self.add(depth, f"{target} += {cpp};", f"{target} += {python}")

    def overflows(self, n):
        exec("\n".join(self.python), names := {})
        names["kernel"](n, touched := [])
        return any(not 0 <= at < ROOM for at in touched)


@pytest.mark.parametrize("seed", SEEDS)
def test_errors_and_proofs_agree_with_a_run(lint, seed):
    nest = Nest(seed)
    top = f"// ascendlint: assume t.n <= {seed % 6}\nconst int64_t n = t.n;\n"
    report = lint(top + "\n".join(nest.cpp), size=str(ROOM * 4))
    (unit,) = report.units
    failing = [n for n in range(seed % 6 + 1) if nest.overflows(n)]
    for finding in report.findings:
        assert finding.rule == "mem/bounds" and failing
        assert finding.witness.get("n", failing[0]) in failing
    is_open = unit.undecided or any(x.rule == "mem/bounds" for x in unit.obligations)
    assert not unit.gaps and (report.findings or is_open or not failing)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_witness_on_an_unstated_input_overflows(lint, seed):
    nest = Nest(seed)
    report = lint("const int64_t n = t.n;\n" + "\n".join(nest.cpp), size=str(ROOM * 4))
    assert all(nest.overflows(x.witness.get("n", 1)) for x in report.findings)
    (unit,) = report.units
    is_open = report.findings or unit.undecided or unit.obligations
    assert is_open or not any(map(nest.overflows, range(6)))
