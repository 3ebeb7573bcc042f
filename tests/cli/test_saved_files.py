"""Files as people save them, and as they are while being typed."""

import random
import re
from pathlib import Path

import pytest
from samples import RACE, RACE_LINE, RACY, commented

CHINESE = commented(RACY, "// 乘以二，结果写入输出。")
FORMS = {
    "bom": CHINESE.encode("utf-8-sig"),
    "crlf": CHINESE.replace("\n", "\r\n").encode(),
    "cr": CHINESE.replace("\n", "\r").encode(),
    "gbk": CHINESE.encode("gbk"),
    "gbk-whose-last-byte-is-a-backslash": CHINESE.replace("。", "乗").encode("gbk"),
    "utf-16": CHINESE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-unmarked": CHINESE.encode("utf-16-be"),
    "stray-bytes": CHINESE.encode().replace(b"// ", b"// \xff\xc0 "),
    "tabs": CHINESE.replace("    ", "\t").encode(),
    "form-feed": CHINESE.replace("using", "\fusing").encode(),
    "no-final-newline": CHINESE.rstrip().encode(),
}
CASES = sorted((Path(__file__).parents[2] / "fixtures" / "cases").glob("*.cpp"))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_finding_and_is_repaired_in_kind(write, cli, form):
    path = write("my 算子/kernel 核.cpp", FORMS[form])
    [finding] = cli("--format", "json").json["findings"]
    assert (finding["rule"], finding["line"]) == (RACE, RACE_LINE)
    assert finding["path"] == "my 算子/kernel 核.cpp"
    assert "乘以二" in cli(path).out
    assert cli(path, "--fix").status == 0
    repaired = iter(path.read_bytes())
    assert all(byte in repaired for byte in FORMS[form])  # Only insertions.
    assert (b"\n" in path.read_bytes()) == (form != "cr")
    assert path.read_bytes().count(b"\r") in (0, FORMS[form].count(b"\r") + 2)


def damaged(text, chance):
    tokens = re.findall(r"\w+|\s+|.", text)
    at, other = (chance.randrange(len(tokens) // 4, len(tokens)) for _ in range(2))
    edits = [[], [tokens[other]], [tokens[at], tokens[other]], [chance.choice("{}()<>;\"'#0-")]]
    if chance.random() < 0.3:
        return "".join(tokens[:at])
    return "".join(tokens[:at] + chance.choice(edits) + tokens[at + 1 :])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_truncations_and_token_edits_never_fault(write, cli, case):
    text, chance = case.read_text(encoding="utf-8"), random.Random(case.stem)
    for _ in range(3):
        write("k.cpp", damaged(text, chance))
        status, _, err = cli("k.cpp", "--arch", text.split()[2], "--verbose", "--no-cache")
        assert "internal fault" not in err, err
        assert status != 2 or "k.cpp" in err


@pytest.mark.parametrize("cut", ["void twice(GM", "InitSocSt", "Twice(x, y);\n"])
def test_half_typed_kernel_does_not_pass_in_silence(write, cli, cut):
    write("k.cpp", RACY[: RACY.rindex(cut) + len(cut)])
    assert cli("k.cpp", "--require-complete").status == cli("--require-complete").status == 1


def test_binary_source_in_a_folder_is_named(write, cli):
    write("op/k.cpp", bytes(range(256)) * 8)
    status, _, err = cli()
    assert status == 2 and "op/k.cpp is a binary file" in err
