"""Rows of data types and formats, and the macros by which the build hands one to a kernel."""

from __future__ import annotations

from collections.abc import Mapping

# The graph engine's name of each data type, and the kernel's.
DTYPES = {
    "DT_FLOAT": "float",
    "DT_FLOAT16": "half",
    "DT_BF16": "bfloat16_t",
    "DT_DOUBLE": "double",
    "DT_BOOL": "bool",
    **{f"DT_INT{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"DT_UINT{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    "DT_INT4": "AscendC::int4b_t",
    "DT_UINT1": "uint8_t",
    "DT_COMPLEX32": "complex32",
    "DT_COMPLEX64": "complex64",
    "DT_HIFLOAT8": "hifloat8_t",
    "DT_FLOAT8_E5M2": "fp8_e5m2_t",
    "DT_FLOAT8_E4M3FN": "fp8_e4m3fn_t",
    "DT_FLOAT8_E8M0": "fp8_e8m0_t",
    "DT_FLOAT4_E2M1": "fp4x2_e2m1_t",
    "DT_FLOAT4_E1M2": "fp4x2_e1m2_t",
}
_OTHER_NAMES = {
    "float32": "DT_FLOAT",
    "fp32": "DT_FLOAT",
    "fp16": "DT_FLOAT16",
    "bfloat16": "DT_BF16",
    "float64": "DT_DOUBLE",
    "int4b_t": "DT_INT4",
    **{spelling: name for name, spelling in reversed(DTYPES.items())},
}

Row = Mapping[str, str]  # Macro definitions.


def dtype_named(text: str) -> str | None:
    """`DT_FLOAT16` for `half`, `float16`, `ge::DT_FLOAT16` or `C_DT_FLOAT16`."""
    word = text.rpartition("::")[2].strip().removeprefix("C_")
    for name in (word, _OTHER_NAMES.get(word.lower()), "DT_" + word.upper()):
        if name in DTYPES:
            return name
    return None


def tensor_macros(tensor: str, dtype: str, layout: str = "") -> dict[str, str]:
    """The definitions for one input or output."""
    name = tensor.upper()
    macros = {f"DTYPE_{name}": DTYPES[dtype], f"ORIG_DTYPE_{name}": dtype}
    if layout:
        macros[f"FORMAT_{name}"] = layout
    return macros
