import pytest

HEAD = """__global__ __aicore__ void scale(GM_ADDR x, uint32_t n)
{
    GlobalTensor<int> flags;
    flags.SetGlobalBuffer((__gm__ int*)x);
"""
STEP = "PipeBarrier<PIPE_V>();"


def endless(operator, body):
    findings = operator.source(f"{HEAD}{body}\n}}").analyse().findings
    return [finding for finding in findings if finding.rule == "mem/endless-loop"]


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("int i = 0; while (i < 4) {}", "error"),
        (f"for (;;) {{ {STEP} }}", "error"),
        (f"for (uint8_t i = 0; i < 256; ++i) {STEP}", "error"),
        ("for (uint32_t i = n; i >= 0; --i) {}", "error"),
        (f"for (uint32_t i = 0; i != 7; i += 2) {STEP}", "error"),
        (f"for (uint32_t i = 0; i < n; ++i) for (int j = 0; j < 4; ++i) {STEP}", "error"),
        (
            f"while (true) {{ for (int i = 0; i < n; ++i) {{ if (i == 3) break; {STEP} }} }}",
            "error",
        ),
        (f"do {{ {STEP} }} while (n > 2);", "error"),
        ("if (n > 8) { while (true) {} }", "warning"),
        ("int ready = flags.GetValue(0); while (!ready) {}", "warning"),
    ],
)
def test_a_loop_that_never_ends(operator, body, severity):
    assert [finding.severity.value for finding in endless(operator, body)] == [severity]


def test_the_finding_names_an_input_that_enters_the_loop(operator):
    (finding,) = endless(operator, f"uint32_t i = 5; while (i < n) {{ {STEP} }}")
    assert finding.severity.value == "error" and finding.witness["n"] > 5


@pytest.mark.parametrize(
    "body",
    [
        "while (flags.GetValue(0) == 0) {}",
        "auto start = GetSystemCycle(); while (GetSystemCycle() - start < 100) {}",
        f"uint32_t i = 0; while (true) {{ {STEP} if (++i > n) return; }}",
        f"for (uint32_t i = n; i > 0; i /= 2) {STEP}",
        f"bool first = n > 0; while (first) {{ {STEP} first = false; }}",
        f"while (n > 4) {{ {STEP} break; }}",
        f"if (n < 3) {{ while (n > 4) {{ {STEP} }} }}",
        "int i = 0; while (i < 4) { Advance(i); }",
        "while (true) { Trap(); }",
        f"for (uint32_t i = 0;; ++i) {{ {STEP} if (n == 1) {{ if (i > 8) break; }} }}",
    ],
)
def test_a_loop_that_can_end(operator, body):
    assert not endless(operator, body)
