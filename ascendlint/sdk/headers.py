"""The SDK's headers are never read: our own prelude stands in for them."""

from __future__ import annotations

import re
from functools import cache

from ascendlint.resources import MODELS

_PRELUDE = (
    "std.h",
    "language.h",
    "constants.h",
    "parameters.h",
    "memory.h",
    "scalar.h",
    "tiling.h",
    "high_level.h",
    "matmul.h",
    "communication.h",
    "groups.h",
    "c_api.h",
    "registers.h",
    "tensor_layout.h",
    "tensor_api.h",
)
_STAND_INS = {
    **dict.fromkeys(("matmul_intf.h", "matmul_client.h"), "matmul_intf.h"),
    **dict.fromkeys(
        ("conv3d_api.h", "conv3d_bp_filter_api.h", "conv3d_bp_input_api.h"), "convolution.h"
    ),
}
_SDK_HEADER = re.compile(
    r"""
    (?:\.\./)*(?:
        (?: lib | adv_api | basic_api | simt_api | c_api | aicpu_api | kernel_tiling | ascendc
          | acl | aclnn | register | tiling/platform | exe_graph | graph | runtime
          | utils/(?:std|debug|base|tiling|log)
          | impl/(?:dav_\w+|basic_api|adv_api)
          | (?:include/|impl/)?tensor_api
          | reg_compute | micro_api | op_frame | dav_[cm]\d+ | dav_3510 )/.*
      | (?:interface/)? kernel_(?: operator\w* | struct_\w+ | tensor | tensor_impl | tpipe\w*
          | type | common | event | log | macros | utils_\w+ | reg | basic_intf | vec_intf
          | cube_intf | base_types | prof_trace | micro_\w+ | reg_compute_\w+ | simt_intf
          | tiling | scalar_convert | pop_stack_buffer )\.h
      | (?:op_kernel/)(?:platform_util|math_util)\.h
      | tiling/(?:tiling_api|tiling_base)\.h
      | matmul/(?:tiling|matmul\w*|bmm_tiling)\.h
      | std/(?:algorithm|tuple|type_traits|utility|cmath)\.h
      | utils/init_global_memory\.h | cstd[a-z]+ | type_traits
      | hccl/(?:hccl|hccl_types|hcom|hccl_tiling)\.h
      | (?: tikicpulib | stub_def | securec | matmul_intf | asc_simd | version/\w+ )\.h
    )
    """,
    re.VERBOSE,
)


def is_sdk_header(name: str) -> bool:
    """Whether the name in an `#include` is one of the SDK's."""
    return _SDK_HEADER.fullmatch(name) is not None


def stand_in(name: str) -> str:
    """The file to read for one of the SDK's headers, if it matters where that is included."""
    path = MODELS / "prelude" / _STAND_INS.get(name.rpartition("/")[2], "")
    return str(path) if path.is_file() else ""


@cache
def prelude_files(arch: str) -> tuple[str, ...]:
    """The same files serve every target: they test the macros of `predefined`."""
    paths = (MODELS / "prelude" / name for name in _PRELUDE)
    return tuple(str(path) for path in paths if path.exists())
