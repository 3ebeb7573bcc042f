"""The graph engine's numbers for data types and formats, and the sizes of the types."""

from __future__ import annotations

from ascendlint.launches import BITS


def _numbered(prefix: str, *runs: tuple[int, str]) -> dict[str, int]:
    return {prefix + x: n for first, names in runs for n, x in enumerate(names.split(), first)}


DATA_TYPES = _numbered(
    "DT_",
    (0, "FLOAT FLOAT16 INT8 INT32 UINT8"),
    (6, "INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8 DUAL_SUB_UINT8"),
    (16, "COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL"),
    (26, "VARIANT BF16 UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2"),
    (36, "FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3 FLOAT4_E2M1 FLOAT4_E1M2 MAX"),
)
FORMATS = _numbered(
    "",
    (0, "NCHW NHWC ND NC1HWC0 FRACTAL_Z"),
    (12, "NC1HWC0_C04 FRACTAL_Z_C04 CHWN"),
    (16, "HWCN"),
    (25, "C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC"),
    (39, "FRACTAL_Z_G RESERVED ALL NULL"),
    (47, "NCL"),
    (50, "FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8 END"),
    (255, "MAX"),
)
# For the elements of a constant input: the code of Python's `struct`, and the C++ type.
ELEMENT_CODES = {
    "DT_FLOAT": ("f", "float"),
    "DT_FLOAT16": ("e", "half"),
    "DT_BF16": ("f", "uint16_t"),
    "DT_DOUBLE": ("d", "double"),
    "DT_BOOL": ("?", "bool"),
    **{f"DT_INT{8 << n}": (code, f"int{8 << n}_t") for n, code in enumerate("bhiq")},
    **{f"DT_UINT{8 << n}": (code, f"uint{8 << n}_t") for n, code in enumerate("BHIQ")},
}


def size_of(dtype: str) -> int:
    """As `ge::GetSizeByDataType` has it: bytes, or 1000 plus the bits of a narrower type, or -1."""
    bits = BITS.get(dtype, -8)
    return bits // 8 if bits % 8 == 0 else 1000 + bits
