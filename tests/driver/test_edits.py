"""Where inserted statements go. `@` marks the place that a finding names."""

import pytest

from ascendlint.driver.edits import apply_edits, edits_for
from ascendlint.driver.texts import Source
from ascendlint.findings import Insertion


def inserted(marked, *statements, after=False):
    source = Source("k.cpp", marked.replace("@", ""))
    edits = edits_for(source, [Insertion(source.position(marked.index("@")), statements, after)])
    return edits and apply_edits(source.text, edits)


@pytest.mark.parametrize(
    ("marked", "before", "after"),
    [
        ("{\n  a();\n  @b();\n}", "{\n  a();\n  N;\n  b();\n}", "{\n  a();\n  b();\n  N;\n}"),
        (
            "\tx = f(1,\r\n\t  @b());  // ;\r\n",
            "\tN;\r\n\tx = f(1,\r\n\t  b());  // ;\r\n",
            "\tx = f(1,\r\n\t  b());  // ;\r\n\tN;\r\n",
        ),
        ('a(";"); @b({1, 2}); c();', 'a(";"); N; b({1, 2}); c();', 'a(";"); b({1, 2}); N; c();'),
        ("if (c) @b(); else d();", "if (c) { N; b(); } else d();", "if (c) { b(); N; } else d();"),
        ("if (c) {} else @b();", "if (c) {} else { N; b(); }", "if (c) {} else { b(); N; }"),
        ("for (;;)\n  @b();\n", "for (;;) {\n  N;\n  b();\n}\n", "for (;;) {\n  b();\n  N;\n}\n"),
        ("if ASCEND_IS_AIV @b();", "if ASCEND_IS_AIV { N; b(); }", "if ASCEND_IS_AIV { b(); N; }"),
        ("if (@b()) {} else {}", "N;\nif (b()) {} else {}", "if (b()) {} else {}\nN;"),
        ("case A::B: @ns::b();", "case A::B: N; ns::b();", "case A::B: ns::b(); N;"),
        (
            "#pragma unroll\n@for (;;) {}",
            "N;\n#pragma unroll\nfor (;;) {}",
            "#pragma unroll\nfor (;;) {}\nN;",
        ),
        (
            "#if A\n// Why.\n@b();\n#endif",
            "#if A\nN;\n// Why.\nb();\n#endif",
            "#if A\n// Why.\nb();\nN;\n#endif",
        ),
        ("@b(); /* a\n b */", "N; b(); /* a\n b */", "b(); N; /* a\n b */"),
    ],
)
def test_layout(marked, before, after):
    assert inserted(marked, "N;") == before
    assert inserted(marked, "N;", after=True) == after


@pytest.mark.parametrize("marked", ["#define M @b();\n", "// @b();\n", "{ @b( }"])
def test_no_place_to_go(marked):
    assert inserted(marked, "N;") is None


def test_qualification_follows_the_file():
    assert "AscendC::N;" in inserted("@AscendC::b();", "AscendC::N;")
    assert "AscendC::N" not in inserted("using namespace AscendC;\n@b();", "AscendC::N;")
