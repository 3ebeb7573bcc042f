"""How much input is accepted. Each limit is far above what production kernels need."""

FILE_BYTES = 8 << 20
UNIT_BYTES = 32 << 20  # Summed over every inclusion.
INCLUDE_DEPTH = 100
INCLUSIONS = 50_000
MACRO_TOKENS = 2_000_000  # Produced by expansion, in one unit.
MACRO_NESTING = 100  # Macro calls within the arguments of macro calls.
TOKEN_LENGTH = 1 << 20  # Of a token that `#` or `##` makes.
NESTING = 200  # Brackets of any kind.
