"""The tensors of a call as NumPy arrays: their types, their files, and random ones."""

from __future__ import annotations

import io
import os
from math import prod
from typing import Any

import numpy as np

from ascendlint.driver.texts import shown_path, write_atomically
from ascendlint.errors import InputError, cause_of
from ascendlint.lanes import formats
from ascendlint.lanes.formats import Array
from ascendlint.lanes.memory import LARGEST_TENSOR
from ascendlint.launch.stated import type_name
from ascendlint.launches import Tensor
from ascendlint.messages import msg

_SAME_NAME = """float16 complex64 complex128 int4 int8 int16 int32 int64 uint8 uint16 uint32 uint64
    float8_e4m3fn float8_e5m2"""
# The name of each type in NumPy or ml_dtypes.
_TYPES = {
    **{f"DT_{name.upper()}": name for name in _SAME_NAME.split()},
    "DT_BOOL": "bool_",
    "DT_FLOAT": "float32",
    "DT_DOUBLE": "float64",
    "DT_BF16": "bfloat16",
    "DT_FLOAT8_E8M0": "float8_e8m0fnu",
    "DT_FLOAT4_E2M1": "float4_e2m1fn",
}
# NumPy gives each of these a byte. The device packs two in one, the first in the low half.
_HALF_BYTES = ("int4", "float4_e2m1fn")


def has_type(dtype: str) -> bool:
    return dtype in _TYPES


def numpy_name(dtype: str) -> str:
    return _TYPES[dtype].rstrip("_") if dtype in _TYPES else type_name(dtype)


def numpy_type(dtype: str, name: str) -> np.dtype[Any]:
    if dtype not in _TYPES:
        raise InputError(msg("`{0}` is {1}, which NumPy has no type for", name, type_name(dtype)))
    return formats.numpy_type(_TYPES[dtype])


def described(array: Array, name: str) -> Tensor:
    dtype = next((dtype for dtype in _TYPES if numpy_name(dtype) == array.dtype.name), None)
    if dtype is None:
        is_raw = array.dtype.kind == "V"
        hint = msg("; state it with `--shape {0}=TYPE:DIMS`", name) if is_raw else ""
        raise InputError(
            msg("`{0}` has the type {1}, which no operator takes{2}", name, array.dtype, hint)
        )
    return Tensor(array.shape, dtype)


def spelt(tensor: Tensor) -> str:
    """`float16[3, 8]`."""
    return f"{type_name(tensor.dtype)}[{', '.join(map(str, tensor.shape or ()))}]"


def size_of(tensor: Tensor, name: str) -> int:
    """Its bytes on the device."""
    if tensor.shape is None or min(tensor.shape, default=0) < 0:
        raise InputError(
            msg("the shape of `{0}` is not known; give it with `--shape {1}=DIMS`", name, name)
        )
    code = numpy_type(tensor.dtype, name)
    size = -(-prod(tensor.shape) * code.itemsize // (2 if code.name in _HALF_BYTES else 1))
    if size > LARGEST_TENSOR // 2:
        raise InputError(
            msg("`{0}` has {1} bytes; a run takes at most {2}", name, size, LARGEST_TENSOR // 2)
        )
    return size


def load(path: str) -> Array:
    """The file is mapped, so that one which is too large is refused before it is read."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(msg("cannot read {0}: {1}", shown_path(path), cause_of(error))) from None
    except ValueError as error:
        raise InputError(
            msg("{0} is not a .npy file of numbers: {1}", shown_path(path), error)
        ) from None
    return np.asarray(array)


def fitted(array: Array, tensor: Tensor, name: str, source: str) -> Array:
    """A `.npy` file keeps only the size of a type such as bfloat16, so the call supplies it."""
    code = numpy_type(tensor.dtype, name)
    is_raw = array.dtype.type is np.void and not array.dtype.names
    if is_raw and array.itemsize == code.itemsize and code.type.__module__ == "ml_dtypes":
        array = array.view(code)
    found = described(array, name)
    if (found.shape, found.dtype) != (tensor.shape, tensor.dtype):
        raise InputError(
            msg("{0} holds {1}, but `{2}` is {3}", source, spelt(found), name, spelt(tensor))
        )
    return array.astype(code, order="C")


def contents(tensor: Tensor, name: str, random: np.random.Generator) -> Array:
    """From its file or its stated value. Otherwise floats lie in -1..1, and integers in 0..7."""
    size_of(tensor, name)
    code, shape = numpy_type(tensor.dtype, name), tensor.shape or ()
    if tensor.data:
        return fitted(load(tensor.data), tensor, name, shown_path(tensor.data))
    if tensor.value is not None:
        if len(tensor.value) != prod(shape):
            raise InputError(
                msg("`{0}` is {1}, but has {2} values", name, spelt(tensor), len(tensor.value))
            )
        return np.array(tensor.value).astype(code).reshape(shape)
    if "INT" in tensor.dtype or tensor.dtype == "DT_BOOL":
        return np.asarray(random.integers(0, 2 if code.kind == "b" else 8, shape)).astype(code)
    low = 0.5 if tensor.dtype == "DT_FLOAT8_E8M0" else -1
    values: Any = random.uniform(low, 1, shape)
    values = values + 1j * random.uniform(low, 1, shape) if code.kind == "c" else values
    return np.asarray(values).astype(code)


def packed(array: Array) -> Array:
    """As the device holds it."""
    if array.dtype.name not in _HALF_BYTES:
        return array
    halves = np.append(array.reshape(-1).view(np.uint8) & 15, np.zeros(array.size % 2, np.uint8))
    pairs: Array = halves[::2] | halves[1::2] << 4
    return pairs


def unpacked(raw: Array, tensor: Tensor) -> Array:
    code, shape = numpy_type(tensor.dtype, ""), tensor.shape or ()
    if code.name in _HALF_BYTES:
        raw = np.stack((raw & 15, raw >> 4), axis=1).reshape(-1)[: prod(shape)]
    return raw.view(code).reshape(shape)


def element_at(address: Array, tensor: Tensor) -> Array:
    code = numpy_type(tensor.dtype, "")
    return address * 2 if code.name in _HALF_BYTES else address // code.itemsize


def address_of(element: int, tensor: Tensor) -> int:
    code = numpy_type(tensor.dtype, "")
    return element // 2 if code.name in _HALF_BYTES else element * code.itemsize


def save(path: str, array: Array) -> None:
    buffer = io.BytesIO()
    np.save(buffer, array)
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    except OSError as error:
        raise InputError(msg("cannot write {0}: {1}", shown_path(path), cause_of(error))) from None
    write_atomically(path, buffer.getvalue())
