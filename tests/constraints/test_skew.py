"""Two operands whose addresses differ by part of a block cannot both be aligned."""

import pytest

FIRST = "Duplicate(ub[t.n], 1.0f, t.cols);"


def alignment(report):
    return [(x.severity.value, x.position.line) for x in report.findings if "align" in x.rule]


@pytest.mark.parametrize(
    "around", ["", "if (t.mode > 3)", "if (GetBlockIdx() > 3)", "for (int i = 0; i < t.rows; i++)"]
)
@pytest.mark.parametrize(("gap", "found"), [(1, [("error", 16)]), (12, [("error", 16)]), (8, [])])
def test_the_operands_of_one_call(lint, around, gap, found):
    body = f"{around} Adds(ub[t.n + 256 + {gap}], ub[t.n], 1.0f, t.cols);"
    assert alignment(lint(body)) == found


def test_a_call_that_follows_the_other(lint):
    report = lint(f"{FIRST}\nif (t.mode > 3) Duplicate(ub[t.n + 1], 1.0f, t.cols);")
    assert alignment(report) == [("error", 17)]
    assert "no input aligns both" in report.findings[0].notes[0]


def test_the_operand_with_the_constant_is_blamed(lint):
    body = f"if (t.mode > 3) {{ Duplicate(ub[t.n + 1], 1.0f, t.cols);\n{FIRST} }}"
    assert alignment(lint(body)) == [("error", 16)]


def test_lengths_of_which_the_host_may_leave_one_empty(lint):
    body = f"if (t.mode > 3) {{ {FIRST}\nDuplicate(ub[t.n + 1], 1.0f, t.rows); }}"
    assert alignment(lint(body)) == [("warning", 17)]


@pytest.mark.parametrize(
    "body",
    [
        f"if (t.mode == 1) {FIRST} else Duplicate(ub[t.n + 1], 1.0f, t.cols);",
        f"if (t.mode == 1) {FIRST} if (t.rows == 1) Duplicate(ub[t.n + 1], 1.0f, t.cols);",
        f"{FIRST} Duplicate(ub[t.n + t.rows + 1], 1.0f, t.cols);",
        f"{FIRST} ub.SetValue(t.n + 1, 1.0f);",
        "Duplicate(ub[t.n], 1.0f, t.mode ? 8 : 0); Duplicate(ub[t.n + 1], 1.0f, t.mode ? 0 : 8);",
    ],
)
def test_operands_that_the_host_can_align(lint, body):
    assert alignment(lint(body)) == []
