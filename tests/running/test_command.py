"""`ascendlint run` and `ascendlint.run`, as users call them."""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascendlint

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
X = np.random.default_rng(1).uniform(-1, 1, (5, 77)).astype("float32")
SQUARES = "def golden(x, **context):\n    print('noise')\n    return (x * x).sum(1)\n"
ATTENTION = """import numpy as np
def attention(q, k, v):
    scores = np.exp(np.float32(q) @ np.float32(k).T * 0.125)
    return scores / scores.sum(1, keepdims=True) @ v
"""


@pytest.fixture
def square_sum(write, cli, tmp_path):
    shutil.copytree(FIXTURES / "cases" / "square_sum", tmp_path / "op")
    np.save("x.npy", X)
    write("golden.py", SQUARES)
    return lambda *flags: cli("run", "op", *flags)


def test_an_operator_is_a_python_function():
    got = ascendlint.run(FIXTURES / "cases" / "square_sum", X)
    np.testing.assert_allclose(got.ravel(), (X * X).sum(1), 1e-5)
    with pytest.raises(ascendlint.InputError, match="has only 1 inputs"):
        ascendlint.run(FIXTURES / "cases" / "square_sum", X, X)
    with pytest.raises(ascendlint.InputError, match="no attribute `axis`"):
        ascendlint.run(FIXTURES / "cases" / "square_sum", X, axis=1)


def test_outputs_are_saved_and_compared(square_sum):
    done = square_sum("--input", "x=x.npy", "--save", "out", "--reference", "golden.py")
    assert done.status == 0 and "matches the reference -> out/y.npy" in done.out
    assert "noise" not in done.out
    np.testing.assert_allclose(np.load("out/y.npy").ravel(), (X * X).sum(1), 1e-5)


def test_random_inputs_follow_the_seed(square_sum):
    for folder, seed in (("a", 3), ("b", 3), ("c", 4)):
        assert square_sum("--shape", "x=half:3,40", "--seed", seed, "--save", folder).status == 0
    a, b, c = (np.load(f"{folder}/y.npy").tolist() for folder in "abc")
    assert a == b != c


def test_a_difference_names_the_element_the_core_and_the_lines(square_sum):
    header = Path("op/op_kernel/arch35/square_sum.h")
    header.write_text(header.read_text().replace("Reg::Mul(v, v, v, m);", ""))
    done = square_sum("--input", "x=x.npy", "--reference", "golden.py", "--format", "json")
    (problem,) = done.json["runs"][0]["problems"]
    assert done.status == 1 and problem["kind"] == "difference"
    assert problem["message"].startswith("`y[0") and "block 0" in problem["core"]
    lines = header.read_text().split("\n")
    named = [lines[int(at.rpartition(":")[2]) - 1] for at in problem["computed_at"]]
    assert "DataCopyPad(in" in named[0] and any("ReduceSum" in line for line in named)


def test_an_output_with_garbage_is_not_saved(square_sum):
    header = Path("op/op_kernel/arch35/square_sum.h")
    header.write_text(
        header.read_text().replace("Ptr(cache) + Log2Of", "Ptr(cache) + 512 + Log2Of")
    )
    done = square_sum("--input", "x=x.npy", "--save", "out")
    assert done.status == 1 and "garbage reaches `y[0" in done.out
    assert not Path("out/y.npy").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (
            "--input x=x.npy --shape x=float:5,78",
            "x.npy holds float[5, 77], but `x` is float[5, 78]",
        ),
        ("--input x=x.npy --shape x=half:5,77", "but `x` is float16[5, 77]"),
        ("--input w=x.npy", "has no input `w`"),
        ("--input x=absent.npy", "cannot read absent.npy"),
        ("--input x=golden.py", "golden.py is not a .npy file"),
        ("--input x=empty.npy", "empty.npy is not a .npy file"),
        ("--input x=objects.npy", "objects.npy is not a .npy file"),
        ("--input x=raw.npy", "state it with `--shape x=TYPE:DIMS`"),
        ("--input x", "is not NAME=FILE.npy"),
        ("--input x=y.npy --save .", "would overwrite y.npy"),
        ("--input x=x.npy --rtol nan", "--rtol must be"),
        ("--shape x=float:100000,100000", "a run takes at most"),
        ("--input x=x.npy --reference absent.py", "absent.py does not exist"),
        ("--input x=x.npy --reference golden.py:other", "has no function `other`"),
        ("--input x=x.npy --reference bad.py:fails", "bad.py:2: the reference fails: ZeroDivision"),
        ("--input x=x.npy --reference bad.py:leaves", "the reference fails: SystemExit"),
        ("--input x=x.npy --reference bad.py:silent", "the reference returns 0 arrays"),
        ("--input x=x.npy --reference bad.py", "needs `:FUNCTION`"),
        ("", "give a call of `SquareSum`"),
    ],
)
def test_bad_input_is_a_clear_error(square_sum, write, flags, complaint):
    bad = "def fails(x):\n    1 / 0\ndef leaves(x):\n    raise SystemExit\ndef silent(x): pass\n"
    write("bad.py", bad)
    write("empty.npy", "")
    np.save("y.npy", X)
    np.save("raw.npy", X.astype(ml_dtypes.bfloat16))
    np.save("objects.npy", np.array([None]))
    done = square_sum(*flags.split(), "--format", "json")
    assert done.status == 2 and complaint in done.json["error"] and complaint in done.err


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("            Mul(acc, acc, br, N, H, byRow);\n", ""),
        ("0, 0, true, 0);", "0, 0, false, 0);"),
        (", ReduceOrder::ORDER_ONLY_VALUE", ""),
    ],
)
def test_attention_without_a_host_against_its_definition(write, cli, old, new):
    text = (FIXTURES / "cases" / "attention.cpp").read_text()
    assert old in text
    write("attention.cpp", text.replace(old, new))
    write("golden.py", ATTENTION)
    shapes = [
        "--shape=o=half:128,64",
        "--shape=v=half:192,64",
        "--input=q=q.npy",
        "--input=k=k.npy",
    ]
    for name, rows in (("q", 128), ("k", 192)):  # A wrong maximum shows only if scores are large.
        np.save(name, np.random.default_rng(rows).uniform(-4, 4, (rows, 64)).astype("float16"))
    flags = ["--attr", "kvTiles=3", "--blocks", 2, "--reference", "golden.py", "--format", "json"]
    done = cli("run", "attention.cpp", *shapes, *flags)
    kinds = {problem["kind"] for problem in done.json["runs"][0]["problems"]}
    assert (done.status, kinds) == ((1, {"difference"}) if old else (0, set()))
