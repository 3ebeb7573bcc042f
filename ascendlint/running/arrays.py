"""The tensors of a call as NumPy arrays: their types, their files, and random ones."""

from __future__ import annotations

import io
import os
from math import prod
from typing import Any

import numpy as np

from ascendlint.driver.texts import shown_path, write_atomically
from ascendlint.errors import InputError
from ascendlint.lanes import formats
from ascendlint.lanes.formats import Array
from ascendlint.lanes.memory import LARGEST_TENSOR
from ascendlint.launch.stated import type_name
from ascendlint.launches import Tensor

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
        raise InputError(f"`{name}` is {type_name(dtype)}, which NumPy has no type for")
    return formats.numpy_type(_TYPES[dtype])


def described(array: Array, name: str) -> Tensor:
    dtype = next((dtype for dtype in _TYPES if numpy_name(dtype) == array.dtype.name), None)
    if dtype is None:
        hint = f"; state it with `--shape {name}=TYPE:DIMS`" * (array.dtype.kind == "V")
        raise InputError(f"`{name}` has the type {array.dtype}, which no operator takes{hint}")
    return Tensor(array.shape, dtype)


def spelt(tensor: Tensor) -> str:
    """`float16[3, 8]`."""
    return f"{type_name(tensor.dtype)}[{', '.join(map(str, tensor.shape or ()))}]"


def size_of(tensor: Tensor, name: str) -> int:
    """Its bytes on the device."""
    if tensor.shape is None or min(tensor.shape, default=0) < 0:
        raise InputError(f"the shape of `{name}` is not known; give it with `--shape {name}=DIMS`")
    code = numpy_type(tensor.dtype, name)
    size = -(-prod(tensor.shape) * code.itemsize // (2 if code.name in _HALF_BYTES else 1))
    if size > LARGEST_TENSOR // 2:
        raise InputError(f"`{name}` has {size} bytes; a run takes at most {LARGEST_TENSOR // 2}")
    return size


def load(path: str) -> Array:
    """The file is mapped, so that one which is too large is refused before it is read."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"cannot read {shown_path(path)}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(f"{shown_path(path)} is not a .npy file of numbers: {error}") from None
    return np.asarray(array)


def fitted(array: Array, tensor: Tensor, name: str, source: str) -> Array:
    """A `.npy` file keeps only the size of a type such as bfloat16, so the call supplies it."""
    code = numpy_type(tensor.dtype, name)
    is_raw = array.dtype.type is np.void and not array.dtype.names
    if is_raw and array.itemsize == code.itemsize and code.type.__module__ == "ml_dtypes":
        array = array.view(code)
    found = described(array, name)
    if (found.shape, found.dtype) != (tensor.shape, tensor.dtype):
        raise InputError(f"{source} holds {spelt(found)}, but `{name}` is {spelt(tensor)}")
    return array.astype(code, order="C")


def contents(tensor: Tensor, name: str, random: np.random.Generator) -> Array:
    """From its file or its stated value. Otherwise floats lie in -1..1, and integers in 0..7."""
    size_of(tensor, name)
    code, shape = numpy_type(tensor.dtype, name), tensor.shape or ()
    if tensor.data:
        return fitted(load(tensor.data), tensor, name, shown_path(tensor.data))
    if tensor.value is not None:
        if len(tensor.value) != prod(shape):
            raise InputError(f"`{name}` is {spelt(tensor)}, but has {len(tensor.value)} values")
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
        raise InputError(f"cannot write {shown_path(path)}: {error.strerror}") from None
    write_atomically(path, buffer.getvalue())
