"""A Parquet table, read like a user's own table with a header."""

from collections.abc import Collection, Iterator

import polars as pl

from publisher.config import Source
from publisher.errors import GeopublishError, shown
from publisher.format.tablefile import DAMAGE
from publisher.ranges import address
from publisher.sources import header, limits
from publisher.sources.archive import Member
from publisher.sources.collect import LINE


def open_table(
    member: Member, source: Source, fields: Collection[str]
) -> tuple[header.Mapped, Iterator[pl.DataFrame]]:
    table = pl.scan_parquet(member.path, glob=False)
    try:
        schema = table.collect_schema()
        rows = table.select(pl.len()).collect().item()
    except DAMAGE:
        raise _damaged(member) from None
    if rows > limits.MAX_ROWS:
        raise GeopublishError(
            f"{member.name} has {rows:,} rows, and the limit is {limits.MAX_ROWS:,}; "
            "split it, or join neighbouring ranges"
        )
    names = schema.names()
    mapped = header.map_header(member.name, names, source, fields)
    cells = {
        field: _as_text(member, names[at], pl.nth(at), schema[names[at]])
        for field, at in mapped.columns.items()
    }
    return mapped, _batches(member, table.select(**cells).with_row_index(LINE, 1))


def _as_text(member: Member, name: str, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        raise GeopublishError(
            f"{member.name}: the column {shown(name)} holds lists or records; flatten it first"
        )
    if dtype.is_float():
        column = column.fill_nan(None)
    elif dtype == pl.Binary:
        column = column.map_elements(_binary_address, pl.String)
    return column.cast(pl.String).fill_null("")


def _binary_address(packed: bytes) -> str:
    return address.to_text(packed) if len(packed) in (4, 16) else "0x" + packed.hex()


def _batches(member: Member, table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    try:
        yield from filter(len, table.collect_batches(chunk_size=1 << 17))
    except DAMAGE:
        raise _damaged(member) from None


def _damaged(member: Member) -> GeopublishError:
    return GeopublishError(f"{member.name} is a cut-off or damaged Parquet file; export it again")
