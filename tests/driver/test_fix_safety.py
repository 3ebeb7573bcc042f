"""`--fix` adds synchronisation and changes nothing else, in any build and in no foreign file."""

import random
import re

import pytest
from samples import COMPUTE, RACY, RACY_HEADER, including

from ascendlint.driver import fix
from ascendlint.driver.edits import Edit

MACROS = """
#define ONE() Adds(out, in, 1.0f, 256)
#define TWO() Adds(out, in, 1.0f, 256); Adds(out, out, 2.0f, 256)
#define BLOCK() { Adds(out, in, 3.0f, 256); }
#define FIRST_CORE if (GetBlockIdx() == 0)
#ifdef OTHER
#define VARIES() TWO()
#else
#define VARIES() ONE()
#endif
"""
HEADS = [
    "",
    "if (GetBlockIdx() == 0)\n",
    "if (GetBlockIdx() == 0) ",
    "if (GetBlockIdx() == 0) {} else\n",
    "for (int i = 0; i < GetBlockNum(); ++i)\n",
    "FIRST_CORE\n",
    "#ifdef OTHER\nif (GetBlockIdx() == 0)\n#endif\n",
    "#ifdef OTHER\nif (GetBlockIdx() == 0)\n#else\n;\n#endif\n",
]
BODIES = [
    COMPUTE,
    "ONE();\n",
    "TWO();\n",
    "BLOCK()\n",
    "VARIES();\n",
    f"#ifndef OTHER\n{COMPUTE}#else\nONE();\n#endif\n",
    f"#ifndef OTHER\n{COMPUTE}#endif\n",
]
TAIL = "Duplicate(out, 0.0f, 8);\n"


def operations(cli, *flags):
    lines = cli("events", "k.cpp", *flags).out.splitlines()
    kept = (line for line in lines if not re.match(r"\s*(SetFlag|WaitFlag|Barrier)\b", line))
    return [re.sub(r"\s+# .*", "", line) for line in kept]


@pytest.mark.parametrize("head", HEADS, ids=range(len(HEADS)))
def test_operations_never_change(write, cli, head):
    for body in [COMPUTE, *random.Random(head).sample(BODIES[1:], 3)]:
        text = MACROS + RACY.replace(COMPUTE, head + body + TAIL)
        kernel = write("k.cpp", text)
        before = [operations(cli), operations(cli, "-DOTHER")]
        assert all(any("Duplicate" in line for line in lines) for lines in before)
        cli("k.cpp", "--fix")
        assert [operations(cli), operations(cli, "-DOTHER")] == before, kernel.read_text()
        if body == COMPUTE and head in HEADS[:5]:
            assert kernel.read_text() != text


@pytest.mark.parametrize("guard", ["", "if (GetBlockIdx() != 3)\n"])
def test_event_programs_catch_an_edit_that_the_text_rules_miss(write, cli, monkeypatch, guard):
    def careless(source, insertions, macros):
        """It removes the race, and also takes the operation out of its `if`."""
        return [Edit(source.text.index(COMPUTE), ";\nPipeBarrier<PIPE_ALL>();\n")]

    monkeypatch.setattr(fix, "edits_for", careless)
    text = RACY.replace(COMPUTE, guard + COMPUTE)
    kernel = write("k.cpp", text)
    assert cli("k.cpp", "--fix").status == bool(guard)
    assert (kernel.read_text() == text) == bool(guard)


@pytest.mark.parametrize("target", ["project/vendor/twice.h", "elsewhere/twice.h"])
@pytest.mark.parametrize("linked", ["file", "folder"])
def test_link_to_a_foreign_file_is_not_followed(write, cli, tmp_path, target, linked):
    (tmp_path / "project/.git").mkdir(parents=True)
    write("project/ascendlint.toml", 'exclude = ["vendor/"]')
    write("project/k.cpp", including("twice.h" if linked == "file" else "inc/twice.h"))
    header = write(target, RACY_HEADER)
    if linked == "file":
        (tmp_path / "project/twice.h").symlink_to(header)
    else:
        (tmp_path / "project/inc").symlink_to(header.parent)
    assert cli("project", "--fix").status == 1
    assert header.read_text() == RACY_HEADER


def test_file_with_two_names_is_repaired_once(write, cli, tmp_path):
    header = write("twice.h", RACY_HEADER)
    (tmp_path / "alias.h").symlink_to(header)
    write("a.cpp", including("alias.h"))
    write("b.cpp", including("twice.h"))
    assert cli("--fix", "-j1").status == 0
    assert header.read_text().count("WaitFlag<HardEvent::MTE2_V>") == 1
