"""A Matmul tiling that is valid, but is not the vendor's. Each choice of ours is marked as such."""

from __future__ import annotations

from ascendlint.launch.library.table import cell, native, part
from ascendlint.launches import element_bits
from ascendlint.specialise import types
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Int, Object

_FRACTAL = 16  # Rows or columns.
_BASE = 128  # The largest base block that we choose, in each direction.


def _parts(total: int, size: int) -> int:
    return -(-total // size)


def _shares(rows: int, columns: int, cores: int, stated: dict[str, int]) -> tuple[int, int]:
    """Each core's rows and columns: whole fractals, and as few elements as will do."""

    def share(total: int, count: int, name: str) -> int:
        given = stated[name]
        return given or min(_parts(_parts(total, count), _FRACTAL) * _FRACTAL, total)

    options = (
        (share(rows, down, "singleCoreM"), share(columns, cores // down, "singleCoreN"))
        for down in range(1, cores + 1)
    )
    return min(
        options, key=lambda x: (_parts(rows, x[0]) * _parts(columns, x[1]) > cores, x[0] * x[1])
    )


@native("matmul_tiling::MatmulApiTilingBase::__choose")
def _choose(m: Concrete, this: Object) -> None:
    stated = {key: max(m.number(x), 0) for key, x in part(this, "__stated").fields.items()}
    rows, columns, depth, cores, is_split, is_plain, splits_k = (
        max(m.number(cell(this, "__" + name)), 0)
        for name in ("m", "n", "k", "cores", "is_split", "is_plain", "splits_k")
    )
    rows, columns, depth = rows or stated["M"], columns or stated["N"], depth or stated["Ka"]
    if not (rows and columns and depth and 0 < cores <= 1024):
        raise NotUnderstood("what the Matmul library makes of an empty product is not known")
    dtype = cell(this, "__type")
    assert isinstance(dtype.type, types.EnumType)
    bits = element_bits(dtype.type.name_of(m.number(dtype))) or 16

    whole = {"M": rows, "N": columns, "Ka": depth, "Kb": depth}
    values = stated | {name: stated[name] or size for name, size in whole.items()}
    height, width = _shares(rows, columns, cores, stated) if is_split else (rows, columns)
    values |= {"singleCoreM": height, "singleCoreN": width}
    values["singleCoreK"] = stated["singleCoreK"] or depth
    values["usedCoreNum"] = min(_parts(rows, height) * _parts(columns, width), cores)
    for name, size in (("baseM", height), ("baseN", width)):
        values[name] = stated[name] or min(_parts(size, _FRACTAL) * _FRACTAL, _BASE)
    unit = max(256 // bits, _FRACTAL)
    fitting = m.target.memories["L0A"].size * 8 // bits // max(values["baseM"], values["baseN"])
    chosen_k = min(_parts(depth, unit), _BASE // unit, max(fitting // unit, 1)) * unit
    values["baseK"] = stated["baseK"] or chosen_k
    for name in (
        "depthA1",
        "depthB1",
        "stepM",
        "stepN",
        "stepKa",
        "stepKb",
        "dbL0A",
        "dbL0B",
        "dbL0C",
    ):
        values[name] = 1

    # These are the caller's own figures, which the vendor's library only passes on.
    certain = {name for name in values if "LayoutInfo" in name} | {"isBias", "BatchNum"}
    if is_plain:
        certain |= {name for name in whole if stated[name]}
        certain |= set() if is_split else {"usedCoreNum", "singleCoreM", "singleCoreN"}
        certain |= set() if splits_k else {"singleCoreK"}
    for name, number in values.items():
        target = cell(part(this, "__chosen"), name)
        m.stamp(target, Int(number, types.INT32))
        if name not in certain:
            m.trace.invented.add(target.value)
