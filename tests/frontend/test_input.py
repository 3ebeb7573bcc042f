"""Files as people save them, and as they are while being typed."""

import codecs
import random
import re

import pytest

from ascendlint.errors import InputError
from ascendlint.frontend import decoding, read_unit
from ascendlint.frontend.printer import show
from ascendlint.resources import MODELS

# In GBK, the last byte of 乗 is a backslash.
SOURCE = "#define N \\\n\t2\n// 向量乗\n/* 说明 */ int a = N;\nint b;\n"
FORMS = {
    "utf-8": SOURCE.encode(),
    "bom": codecs.BOM_UTF8 + SOURCE.encode(),
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "cr": SOURCE.replace("\n", "\r").encode(),
    "gbk": SOURCE.encode("gbk"),
    "utf-16": SOURCE.encode("utf-16"),
    "utf-16-be without a mark": SOURCE.encode("utf-16-be"),
    "utf-32": SOURCE.encode("utf-32"),
    "stray bytes": SOURCE.encode().replace(b"// ", b"// \xff\xa9 "),
    "stray bytes after a mark": codecs.BOM_UTF8 + SOURCE.encode().replace(b"// ", b"// \xff "),
    "utf-16-be": codecs.BOM_UTF16_BE + SOURCE.encode("utf-16-be"),
    "utf-16-le without a mark": SOURCE.encode("utf-16-le"),
    "latin-1": SOURCE.replace("向量乗", "© José")
    .replace("说明", "éé")
    .encode("latin-1")
    .replace(b"\xe9\xe9", b"\xe9 "),
    "no final newline": SOURCE.rstrip().encode(),
    "wide spaces": SOURCE.replace("int b", "int\u3000b\u00a0").encode(),
    "end-of-file mark": SOURCE.encode() + b"\x1a",
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_alike_and_write_back_unchanged(form, tmp_path):
    path = tmp_path / "算子 k.cpp"
    path.write_bytes(FORMS[form])
    unit = read_unit(path)
    assert [show(each) for each in unit.declarations] == ["int a = 2;", "int b;"]
    assert unit.declarations[0].declarations.get()[0].position[1:3] == (4, 14)
    assert not unit.errors
    decoded = decoding.read_file(path)
    assert decoded.encode(decoded.text) == FORMS[form]


def test_unusable_files_name_the_cause(tmp_path):
    (tmp_path / "k.o").write_bytes(b"\x7fELF\x02\x01" + random.Random(1).randbytes(500))
    (tmp_path / "zeros").write_bytes(bytes(100))
    causes = {"k.o": "binary", "zeros": "binary", "absent": "No such file", "": "a folder"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_unit(tmp_path / name)


def test_the_standard_prelude_is_wholly_readable():
    unit = read_unit(MODELS / "prelude" / "std.h")
    assert not unit.errors
    assert "<unreadable" not in "".join(map(show, unit.declarations))


KERNEL = """
#define TWICE(x, ...) x; x __VA_OPT__(; g(__VA_ARGS__))
#if defined(A) && A > 1
#endif
namespace n { enum E { P = 1, Q }; typedef struct { int a : 2; } S; using F = void (*)(int);
template <class T, int N = 2, class... R> class K : public B<T> { public:
  __aicore__ K(T* p) : p_(p), n{1} {} ~K() {} operator T() const { return (T)-1; }
  template <class U> auto Run(U u = {}) -> decltype(u) {
    // ascendlint: assume u < N
    auto [a, b] = q.template Get<T>(sizeof...(R), [&](int i) { return i ? 1 : (R{} + ...); });
    for (int i = 0; i < N >> 1; ++i) { switch (i) { case 1: break; default: TWICE(g(), 1); } }
    for (auto& x : xs) do { if constexpr (N) *p++ = static_cast<T>(x); else goto out; } while (0);
    out: __VEC_SCOPE__ { new (p) T[2]; } static_assert(N, "n"); }
  T *p_, n[2]; }; }
extern "C" __global__ __mix__(1, 2) void k(__gm__ int* x) { n::K<int> op(x); k<<<1, 0>>>(x); }
"""


def test_half_typed_code_never_raises():
    rng = random.Random(3)
    spans = [match.span() for match in re.finditer(r"\w+|::|\.\.\.|\S", KERNEL)]
    intact = read_unit("k", overlay={"k": KERNEL})
    assert "<unreadable" not in "".join(map(show, intact.declarations))
    for _ in range(700):
        start, end = rng.choice(spans)
        other = KERNEL[slice(*rng.choice(spans))]
        rest = rng.choice(
            ["", KERNEL[end:], f" {other} {KERNEL[end:]}", f" {other} {KERNEL[start:]}"]
        )
        unit = read_unit("k", overlay={"k": KERNEL[:start] + rest})
        printed = "".join(map(show, unit.declarations))
        if not rest and KERNEL.count("{", 0, start) > KERNEL.count("}", 0, start):
            assert unit.errors, printed
