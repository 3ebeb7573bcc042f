"""`INT_MAX` and its like are there for every kernel, and give way to a kernel's own."""

import pytest

KERNEL = """#include "kernel_operator.h"
%s
__global__ __aicore__ void limits(GM_ADDR x)
{
    static_assert(%s);
    *(__gm__ int32_t*)x = 1;
}
"""


@pytest.fixture
def gaps(tmp_path, cli):
    def gaps(before, claim):
        (path := tmp_path / "limits.cpp").write_text(KERNEL % (before, claim))
        (unit,) = cli(str(path), "--arch", "2201", "--format", "json").json["units"]
        return [gap["reason"] for gap in unit["gaps"]]

    return gaps


@pytest.mark.parametrize(
    ("before", "claim"),
    [
        ("", "INT_MAX == 2147483647 && UINT_MAX + 1 == 0 && FLT_MAX > 3e38f && M_PI > 3"),
        ("constexpr int32_t INT_MAX = 5;", "INT_MAX == 5 && INT_MIN < 0"),
        ("namespace own { constexpr float M_PI = 3; } using namespace own;", "M_PI == 3"),
        ("struct Own { static constexpr int LONG_MAX = 7; };", "Own::LONG_MAX == 7"),
        ("constexpr float FLT_MAX = 1;", "std::numeric_limits<float>::max() > FLT_MAX"),
        ("#ifndef INT_MAX\n#error no\n#endif", "true"),
    ],
)
def test_a_limit_has_the_nearest_meaning(gaps, before, claim):
    assert gaps(before, claim) == []
    assert gaps(before, f"!({claim})") == ["a `static_assert` fails"]


def test_a_limit_in_a_condition_is_not_taken_for_zero_in_silence(gaps):
    assert gaps("#if INT_MAX > 1\n#endif", "true") == [
        "the value of `INT_MAX` in an `#if` is not known"
    ]
