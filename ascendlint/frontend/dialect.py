"""The keywords of C++ and of Ascend C."""

from __future__ import annotations

from typing import Final

SPACES: Final = {
    "__gm__": "gm",
    "__ubuf__": "ubuf",
    "__local_mem__": "ubuf",
    "__cbuf__": "cbuf",
    "__ca__": "ca",
    "__cb__": "cb",
    "__cc__": "cc",
    "__fbuf__": "fbuf",
    "__biasbuf__": "biasbuf",
    "__ssbuf__": "ssbuf",
}

# A word before a declaration, and the specifiers that it stands for.
SPECIFIERS: Final[dict[str, tuple[str, ...]]] = {
    **{
        word: (word,)
        for word in ("static", "constexpr", "extern", "inline", "virtual", "explicit", "friend")
    },
    **{
        f"__{word}__": (word,)
        for word in (
            *("global", "aicore", "vector", "cube", "aicpu", "host", "inline"),
            *("simd_vf", "simd_callee", "simt_vf", "simt_callee"),
        )
    },
    "typedef": ("typedef",),
    "consteval": ("constexpr",),
    "__inline": ("inline",),
    "__forceinline__": ("inline",),
    "__host_aicore__": ("host", "aicore"),
    "__device__": ("aicore",),
    "mutable": ("mutable",),
    **dict.fromkeys(("register", "thread_local", "constinit", "__extension__"), ()),
    **dict.fromkeys(("__BLOCK_LOCAL__", "__block_local__", "__WORKGROUP_LOCAL__"), ()),
    **dict.fromkeys(
        ("__noinline__", "__tf__", "__sk__", "__callee__", "__no_simd_vf_fusion__"), ()
    ),
}

# Qualifiers that mean nothing to the analysis.
IGNORED: Final = frozenset(
    ("volatile", "__volatile__", "__restrict", "__restrict__", "__kfc_workspace__")
    + (
        "__tiling_data_ptr__",
        "__in__",
        "__out__",
        "__inout__",
        "__sync_alias__",
        "__sync_noalias__",
    )
)
QUALIFIERS: Final = frozenset({"const", *SPACES, *IGNORED})

# Words that are followed by an argument list, and are dropped with it.
ATTRIBUTES: Final = frozenset(
    ("__attribute__", "__attribute", "alignas", "_Alignas", "__declspec", "__align__", "__mix__")
    + ("LAUNCH_BOUND", "__launch_bounds__", "__schedmode__", "__maxnreg__", "__inout_pipe__")
    + ("__in_pipe__", "__out_pipe__")
)
ALIGNERS: Final = frozenset({"alignas", "_Alignas", "__align__", "aligned", "__aligned__"})
# What may stand in `[aicore]` and in `__attribute__((aicore))`.
PLACES: Final = {
    "aicore": "aicore",
    "host": "host",
    "aicpu": "aicpu",
    "aic": "cube",
    "aiv": "vector",
}

VECTOR_SCOPE: Final = "__VEC_SCOPE__"

# The vendor's compiler knows these. A source that defines them away for a CPU build must not
# hide them from us, so they count as defined and cannot be redefined.
RESERVED: Final = frozenset(
    word
    for word in (*SPACES, *SPECIFIERS, *IGNORED, *ATTRIBUTES, VECTOR_SCOPE)
    if word.startswith("__")
)

BUILT_IN_TYPES: Final = frozenset(
    ("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double")
    + ("auto", "wchar_t", "char16_t", "char32_t", "__int128")
)
CLASS_KEYS: Final = frozenset({"class", "struct", "union"})
ELABORATORS: Final = CLASS_KEYS | {"enum", "typename"}
DECLTYPES: Final = frozenset({"decltype", "__typeof__", "__typeof", "typeof", "__decltype"})
CASTS: Final = {f"{kind}_cast": kind for kind in ("static", "reinterpret", "const", "dynamic")}
ASSEMBLY: Final = frozenset({"asm", "__asm", "__asm__"})

ALTERNATIVES: Final = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "xor": "^",
    "bitand": "&",
    "bitor": "|",
    "compl": "~",
    "not_eq": "!=",
    "and_eq": "&=",
    "or_eq": "|=",
    "xor_eq": "^=",
}

KEYWORDS: Final = frozenset(
    ("if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue")
    + ("return", "goto", "try", "catch", "throw", "new", "delete", "this", "true", "false")
    + ("nullptr", "sizeof", "alignof", "__alignof__", "noexcept", "operator", "template", "using")
    + ("namespace", "static_assert", "public", "private", "protected", VECTOR_SCOPE)
    + (*SPECIFIERS, *QUALIFIERS, *ATTRIBUTES, *BUILT_IN_TYPES, *ELABORATORS, *DECLTYPES, *ASSEMBLY)
)


def token_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def is_word(text: str) -> bool:
    """Whether a token is an identifier or a keyword."""
    return text.isidentifier() or ("$" in text and text.replace("$", "_").isidentifier())


def is_name(text: str) -> bool:
    return text not in KEYWORDS and (text.isidentifier() or ("$" in text and is_word(text)))
