"""Conversions between element types."""

import numpy as np
import pytest

from ascendlint.lanes import formats

TIES = np.float32([-2.5, -1.5, -0.2, 0.5, 1.5, 2.7])


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("CAST_RINT", [-2, -2, 0, 0, 2, 3]),
        ("CAST_ROUND", [-3, -2, 0, 1, 2, 3]),
        ("CAST_FLOOR", [-3, -2, -1, 0, 1, 2]),
        ("CAST_CEIL", [-2, -1, 0, 1, 2, 3]),
        ("CAST_TRUNC", [-2, -1, 0, 0, 1, 2]),
    ],
)
def test_rounding_to_an_integer(mode, expected):
    assert formats.convert(TIES, "int32_t", mode).tolist() == expected


@pytest.mark.parametrize(
    ("mode", "expected"),  # Between 2048 and 4096, a half is a multiple of 2.
    [
        ("CAST_RINT", [2048, 2052, -2048, 2050, 2052]),
        ("CAST_ROUND", [2050, 2052, -2050, 2050, 2052]),
        ("CAST_FLOOR", [2048, 2050, -2050, 2050, 2052]),
        ("CAST_CEIL", [2050, 2052, -2048, 2052, 2052]),
        ("CAST_TRUNC", [2048, 2050, -2048, 2050, 2052]),
        ("CAST_ODD", [2050, 2050, -2050, 2050, 2052]),
    ],
)
def test_rounding_to_a_shorter_float(mode, expected):
    values = np.float32([2049, 2051, -2049, 2050.5, 2052])
    assert formats.convert(values, "half", mode).tolist() == expected


def test_saturation_follows_the_vendors_table():
    values = np.float16([257, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert formats.convert(values, "uint8_t").tolist() == [255, 255, 0, 0]
        assert formats.convert(values, "uint8_t", saturate=False).tolist() == [1, 255, 0, 0]
        assert formats.convert(np.int32([256]), "uint8_t", saturate=False).tolist() == [0]
        large = np.float32([1e9, np.nan])
        assert formats.convert(large, "fp8_e4m3fn_t", saturate=True).tolist() == [448, 0]
        assert formats.convert(large, "half")[0] == np.inf
