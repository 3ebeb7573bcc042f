"""A plain copy of a core's share warns if the kernel expects an uneven split."""

import pytest

SHARE = """uint32_t cores = GetBlockNum(), me = GetBlockIdx(), share = %s;
uint32_t start = me * share < t.n ? me * share : t.n;
uint32_t end = start + share < t.n ? start + share : t.n;
DataCopy(ub, gm[start], end - start);"""


@pytest.mark.parametrize(
    ("share", "warns"),
    [
        ("(t.n + cores - 1) / cores", True),
        ("t.n / cores + (me < t.n % cores ? 1 : 0)", True),
        ("t.n / cores", False),
        ("(t.n / 8 + cores - 1) / cores * 8", False),
        ("(t.rows + cores - 1) / cores * t.cols", False),
    ],
)
def test_a_share_of_single_elements(lint, share, warns):
    found = [(x.rule, x.severity.value) for x in lint(SHARE % share).findings]
    assert found == [("copy/partial-block", "warning")] * warns
