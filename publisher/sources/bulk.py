"""Many rows' cells to locations. Rows that need no cleaning are joined a column at a time."""

import polars as pl

from publisher.ranges import location
from publisher.sources.spans import BadRow
from publisher.sources.values import BLANKS, MAX_DEGREES, BadValue, to_location

# Cells that `to_location` keeps as they are, whatever the rest of the row holds.
_TEXT = r'^[^#"\\\p{Cc}\s](?:[^"\\\p{Cc}]*[^"\\\p{Cc}\s])?$'
_PLAIN = {
    "country": "^(?:[A-Y][A-Z]|Z[A-Y])$",
    "region_code": "^[A-Z0-9]{1,3}$",
    "asn": "^[1-9][0-9]{0,8}$",
}


def to_locations(cells: pl.DataFrame, typed: bool = False) -> list[str]:
    """What `to_location` gives for each row. A null is a cell that the row does not have."""
    joined = pl.repeat(None, len(cells), dtype=pl.String, eager=True) if typed else _plain(cells)
    texts, rest = joined.to_list(), joined.is_null().arg_true()
    for row, found in zip(rest, cells[rest].iter_rows(named=True), strict=True):
        given = {name: cell for name, cell in found.items() if cell is not None}
        try:
            texts[row] = to_location(given, typed)
        except BadValue as bad:
            raise BadRow(row, str(bad)) from None
    return texts


def _plain(cells: pl.DataFrame) -> pl.Series:
    """The locations, with null for each row that needs a closer look."""
    names = location.in_order(cells.columns)
    members = pl.DataFrame({str(at): _members(cells[name]) for at, name in enumerate(names)})
    inner = members.select(pl.concat_str(pl.all())).to_series()
    texts = "{" + inner.str.strip_prefix(",") + "}"
    fitting = (inner != "") & (texts.str.len_bytes() <= location.MAX_BYTES)
    return pl.select(pl.when(fitting).then(texts)).to_series()


def _members(cells: pl.Series) -> pl.Series:
    """Each cell as `,"name":value`. A blank gives "", and one that is not plain gives null."""
    name, cell = cells.name, pl.first()
    if name in MAX_DEGREES:
        # Scaling can carry a number across a tie, and zeros may stand for no data.
        scaled = cell.cast(pl.Float64, strict=False) * 10_000
        steps = scaled.round()
        plain = cell.str.contains(r"^-?[0-9]+(\.[0-9]+)?$") & ((scaled - steps).abs() < 0.4999)
        plain &= (steps != 0) & (scaled.abs() < MAX_DEGREES[name] * 10_000)
        value = (steps / 10_000).round(4).cast(pl.String)
    else:
        plain = cell.str.contains(_PLAIN.get(name, _TEXT))
        value = cell if name == "asn" else '"' + cell + '"'
    blank = cell.is_in(list(BLANKS))
    if name == "country":  # a blank here changes what the other cells mean
        blank = pl.lit(False)
    member = pl.when(cell.is_null() | blank).then(pl.lit("")).when(plain)
    named = pl.lit(f",{location.compact_json(name)}:") + value
    return cells.to_frame().select(member.then(named)).to_series()
