"""Calls from flags and tiling files, and `ascendlint tiling`."""

import json
import shutil

import pytest
from host_projects import Project

from ascendlint.cli import main
from ascendlint.errors import InputError
from ascendlint.launch.host import as_case, as_flags, stated_calls
from ascendlint.launches import AttributePort, Call, Platform, Port, Presence, Signature, Tensor
from ascendlint.project import tree
from ascendlint.settings import Settings

SIGNATURE = Signature(
    "Scale",
    (Port("x"), Port("bias", Presence.OPTIONAL), Port("more", Presence.DYNAMIC)),
    (Port("y"),),
    (AttributePort("keep", "bool", False), AttributePort("axes", "list_int", ())),
    tuple(((dtype, "ND"),) * 4 for dtype in ("DT_FLOAT", "DT_FLOAT16")),
    "ascend910b",
)
HALVES = Tensor((30, 8205), "DT_FLOAT16")
CALL = Call((HALVES, None, [HALVES, Tensor((), "DT_FLOAT16")]), (HALVES,), (True, (0, -1)))


def from_flags(*flags):
    given = dict.fromkeys(("--shape", "--attr"), flags[1::2][:0])
    for name, value in zip(flags[::2], flags[1::2], strict=True):
        given[name] += (value,)
    return stated_calls(Settings(shapes=given["--shape"], attrs=given["--attr"]), SIGNATURE)


def from_cases(folder, *cases):
    (folder / "calls.json").write_text(json.dumps({"version": 1, "cases": cases}))
    return stated_calls(Settings(tiling=str(folder / "calls.json")), SIGNATURE)


def test_flags_make_the_call_again():
    assert from_flags(*as_flags(CALL, SIGNATURE)) == [CALL]


def test_a_case_makes_the_call_again(tmp_path):
    packed = Tensor((2, 2, 16, 16), "DT_INT8", "FRACTAL_NZ", (30, 30), (1, 2))
    call = CALL._replace(inputs=(packed, None, []), platform=Platform(40, 1024), name="packed")
    assert as_flags(call, SIGNATURE) is None
    assert from_cases(tmp_path, {"key": 1}, as_case(call, SIGNATURE)) == [call]


def test_flags_cannot_say_another_platform():
    assert as_flags(CALL._replace(platform=Platform(48, 196352)), SIGNATURE)
    assert as_flags(CALL._replace(platform=Platform(40)), SIGNATURE) is None


def test_a_type_that_is_left_out_follows_the_others():
    (call,) = from_flags("--shape", "x=[3, 4]", "--shape", "bias=half:4", "--attr", "axes=1,2")
    assert call.inputs[0] == Tensor((3, 4), "DT_FLOAT16") and call.attrs == (None, (1, 2))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--shape x", "is not NAME="),
        ("--shape x=3,-4", "is not NAME="),
        ("--shape biass=3", "did you mean `bias`"),
        ("--shape x=flaot:3", "did you mean `float`"),
        ("--shape bias=3", "`x` is required"),
        ("--shape x=3 --shape x=4", "two different shapes"),
        ("--shape x=int8:3 --shape bias=3", "no row of types"),
        ("--shape x=9999999999,9999999999", r"more than 2\^63"),
        ("--shape x=3 --attr keep", "is not NAME=VALUE"),
        ("--shape x=3 --attr keep=maybe", "takes bool"),
        ("--shape x=3 --attr axes=1.5", "takes list of int"),
        ("--shape x=3 --attr kep=true", "did you mean `keep`"),
    ],
)
def test_bad_flags(flags, message):
    with pytest.raises(InputError, match=message):
        from_flags(*flags.split())


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"inputs": 3}, "must be a list, or an object"),
        ({"inputs": [{"shape": [1]}] * 4}, "has 3 inputs, not 4"),
        ({"inputs": [{"shpe": [1]}]}, "did you mean `shape`"),
        ({"inputs": [{"shape": [1.5]}]}, "whole number"),
        ({"inputs": [[{"shape": [1]}] * 2]}, "one tensor, not a list"),
        ({"inputs": [{"shape": [1], "format": "NZZ"}]}, "not a format"),
        ({"inputs": [{"shape": [1], "value": ["a"]}]}, "list of numbers"),
        ({"inputs": [{"shape": [1]}], "platform": {"cores": 0}}, "at least 1"),
        ({"inputs": [{"shape": [1]}], "key": 1}, "the host chooses its `key`"),
    ],
)
def test_bad_cases(tmp_path, case, message):
    with pytest.raises(InputError, match=f"calls.json.*case 1.*{message}"):
        from_cases(tmp_path, case)


def test_the_command(tmp_path, capsys):
    body = "if (n > 99) return ge::GRAPH_FAILED; t->list[1] = n; context->SetBlockDim(2);"
    kernel = Project(tmp_path).tiling(body).kernel
    assert main(["tiling", kernel, "--arch", "2201", "--shape", "x=3,8", "--format", "json"]) == 0
    (launch,) = json.loads(capsys.readouterr().out)["launches"]
    assert (launch["status"], launch["blocks"], launch["fields"]["list"]) == (
        "ok",
        2,
        [0, 24, 0, 0],
    )
    assert bytes.fromhex(launch["data"])[48] == 24
    assert main(["tiling", kernel, "--shape", "x=100"]) == 1
    assert "refused" in (text := capsys.readouterr().out) and "scale_tiling.cpp:5" in text
    assert main(["tiling", kernel]) == 2
    assert "--shape x=" in capsys.readouterr().err
    (tmp_path / "other/op_kernel").mkdir(parents=True)
    shutil.copy(kernel, tmp_path / "other/op_kernel")
    tree.forget()
    assert main(["tiling", str(tmp_path), "--shape", "x=3"]) == 2
    assert "several operators" in capsys.readouterr().err
