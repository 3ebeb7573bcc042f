import json

import pytest

from ascendlint.errors import InputError
from ascendlint.project.tiling_file import load_cases


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "tiling.json").write_text(text)
        return load_cases(str(tmp_path / "tiling.json"))

    return read


def test_fields_are_values_arrays_ranges_and_structs(load):
    fields = {"rows": 4, "shape": [2, {"max": 9}], "mm": {"m": {"min": 1}}, "eps": 0.5}
    case = {"key": 3, "dtypes": {"x": "float16"}, "defines": {"A": True}, "fields": fields}
    (found,) = load(json.dumps({"version": 1, "cases": [case]}))
    assert found.fields == {
        "rows": (4, 4),
        "shape[0]": (2, 2),
        "shape[1]": (None, 9),
        "mm.m": (1, None),
    }
    assert (found.key, found.dtypes, found.defines) == (3, {"X": "DT_FLOAT16"}, {"A": "1"})
    assert found.reals == ("eps",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "must be an object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"version": 2}', "version 2 is not supported"),
        ('{"cases": []}', "at least one case"),
        ('{"cases": [{"feilds": {}}]}', "did you mean `fields`"),
        ('{"cases": [{}, {"cores": 0}]}', "`cores` of case 2 must be at least 1"),
        ('{"cases": [{"key": "1"}]}', "must be a whole number"),
        ('{"cases": [{"dtypes": {"x": "flaot"}}]}', "did you mean `float`"),
        ('{"cases": [{"fields": {"n": {"min": 2, "max": 1}}}]}', "no value of `n`"),
        ('{"cases": [{"fields": {"n": {"min": 2, "mx": 1}}}]}', "did you mean `max`"),
        ('{"cases": [{"fields": {"n": 1, "n": 2}}]}', "two different values"),
        ('{"cases": [{"fields": {"n": "1"}}]}', "must be a number"),
    ],
    ids=lambda value: value[:30],
)
def test_slips_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
