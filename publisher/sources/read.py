"""The way in: sources to parts, one for each data file."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from publisher.config import BUNDLED, Config, Source, is_url, nearest
from publisher.errors import GeopublishError, shown
from publisher.format.release import Credit
from publisher.progress import Reporter
from publisher.ranges.table import RangeTable
from publisher.sources import bundled, delimited, header, maxmind, mmdb, parquet, text, vendors
from publisher.sources.archive import Member, unpack
from publisher.sources.collect import Collector
from publisher.sources.detect import Shape, detect
from publisher.sources.layouts import FORMATS, MAXMIND_BLOCKS, MAXMIND_LOCATIONS, MMDB, PARQUET
from publisher.sources.part import Part
from publisher.sources.spans import RANGE_COLUMNS


class _File(NamedTuple):
    member: Member
    shape: Shape | str  # MMDB and PARQUET describe themselves

    def is_a(self, name: str) -> bool:
        return isinstance(self.shape, Shape) and self.shape.format == name


class _Opened(NamedTuple):
    source: Source
    files: list[_File]
    scrub: Callable[[str], str]


def read_sources(config: Config, report: Reporter) -> Iterator[Iterator[Part]]:
    """Each source's parts. All are fetched and recognised before the first is read."""
    fields = config.fields or ()
    with tempfile.TemporaryDirectory(prefix="geopublish-") as scratch:
        sources = config.sources or (Source(BUNDLED),)
        opened = [_open(source, fields, Path(scratch), report) for source in sources]
        # A Locations file may be listed as a source of its own, before or after its Blocks.
        files = [file for each in opened for file in each.files]
        locations = [file for file in files if file.is_a(MAXMIND_LOCATIONS.name)]
        if locations and not any(file.is_a(MAXMIND_BLOCKS.name) for file in files):
            raise GeopublishError(
                f"{locations[0].member.name} holds places, not ranges; add its Blocks files as "
                "sources, or give the whole zip or folder"
            )
        for each in opened:
            yield _parts(each, locations, config, report)


@contextmanager
def _scrubbed(scrub: Callable[[str], str]) -> Iterator[None]:
    """A server's error page may quote the key that it refused."""
    try:
        yield
    except GeopublishError as error:
        raise GeopublishError(scrub(str(error))) from None


def _open(source: Source, fields: Collection[str], scratch: Path, report: Reporter) -> _Opened:
    if source.format and source.format not in FORMATS:
        raise GeopublishError(
            f"unknown format {shown(source.format)}; did you mean "
            f"{nearest(source.format, FORMATS)}? The formats are {', '.join(FORMATS)}"
        )
    scrub: Callable[[str], str] = str
    if source.path == BUNDLED:
        return _Opened(source, [], scrub)
    if is_url(source.path):
        from publisher.sources import download  # requests is slow to import

        address = download.Address(source.path)
        whole, scrub = download.fetch(address, report), address.scrub
    else:
        whole = Member(source.path, Path(source.path))
        if not (whole.path.is_file() or whole.path.is_dir()):
            raise GeopublishError(f"{source.path}: no such file or folder; check the source's path")
    with _scrubbed(scrub):
        files = [_recognise(member, source, fields) for member in unpack(whole, scratch)]
    return _Opened(source, files, scrub)


def _recognise(member: Member, source: Source, fields: Collection[str]) -> _File:
    with member.path.open("rb") as stream:
        start = stream.read(1024)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - mmdb.METADATA_WINDOW))
        marked = mmdb.METADATA_MARK in stream.read()
    if marked or source.format == MMDB or (b"\0" in start and ".mmdb" in member.name.lower()):
        return _File(member, MMDB)
    if start.startswith(b"PAR1") or source.format == PARQUET:
        return _File(member, PARQUET)
    if start.startswith(b"\0\0") and not start.startswith(b"\0\0\xfe\xff"):  # a search tree
        raise mmdb.damaged(member)
    return _File(member, detect(member.name, text.head(member), source, fields))


def _parts(
    opened: _Opened, locations: Sequence[_File], config: Config, report: Reporter
) -> Iterator[Part]:
    source = opened.source
    files = [file for file in opened.files if not file.is_a(MAXMIND_LOCATIONS.name)]
    parts = (_read(file, source, locations, config, report) for file in files)
    rows = 0
    with _scrubbed(opened.scrub):
        for part in [bundled.read()] if source.path == BUNDLED else parts:
            rows += part.rows
            yield replace(part, credit=Credit(source.attribution)) if source.attribution else part
        if files and not rows:
            raise GeopublishError(f"{files[0].member.name} has no ranges; fetch or export it again")


def _read(
    file: _File, source: Source, locations: Sequence[_File], config: Config, report: Reporter
) -> Part:
    member, shape = file
    language = source.language or config.language

    def part(kind: str, clue: str, rows: int, table: RangeTable, **rest: tuple[str, ...]) -> Part:
        name = PurePosixPath(member.name)
        vendor = vendors.recognise(name.name, clue)
        credit, restriction = (vendor.credit, vendor.restriction) if vendor else (None, None)
        return Part(member.name, kind, rows, table, credit, restriction, **rest)

    if shape == MMDB:
        table, networks, database_type = mmdb.read(member, source, language, report)
        return part(MMDB, database_type, networks, table)
    size = member.path.stat().st_size
    with report.task(f"Reading {member.name}", size, "B") as advance:
        if isinstance(shape, Shape):
            kind, columns, unused = shape.format, shape.columns, list(shape.unused)
            collector = Collector(member.name, typed=shape.typed, one_family=shape.one_family)
            batches = delimited.batches(member, shape, advance)
            if kind == MAXMIND_BLOCKS.name:
                places = maxmind.places_for(member, _locations(file, locations, language), language)
                batches = maxmind.joined(member, batches, places)
        else:
            (_, columns, unused), batches = parquet.open_table(member, source, config.fields or ())
            kind, collector = PARQUET, Collector(member.name, typed=False, unit="row")
        _require_columns(member, columns, unused)
        table, conflicts = collector.read(batches)
    left_out = ", ".join(map(shown, unused))
    notes = (f"{member.name}: left out the columns {left_out}; `columns` can publish them.",)
    return part(
        kind, kind, collector.rows, table, conflicts=tuple(conflicts), notes=notes if unused else ()
    )


def _require_columns(member: Member, columns: Collection[str], unused: list[str]) -> None:
    among = f"; its other columns are {', '.join(map(shown, unused))}" if unused else ""
    if not header.has_range(columns) and "size" not in columns:
        raise GeopublishError(
            f"{member.name} has no column of addresses{among}. Name them in `columns`, "
            "like {start: From, end: To} or {network: Subnet}"
        )
    if set(columns) <= set(RANGE_COLUMNS):
        raise GeopublishError(
            f"{member.name} has no column of locations{among}. Name them in `columns`, "
            "like {country: Land}"
        )


def _locations(blocks: _File, listed: Sequence[_File], language: str) -> list[maxmind.Locations]:
    """The listed Locations files, or else those that lie beside a loose Blocks file."""
    edition = maxmind.edition(blocks.member)
    files = list(listed)
    if not any(maxmind.edition(file.member) == edition for file in files):
        for code in {language, "en"}:
            name = f"{edition}-Locations-{code}.csv"
            if blocks.member.name == str(blocks.member.path) and Path(name).is_file():
                files.append(_recognise(Member(name, Path(name)), Source(name), ()))
    return [
        maxmind.read_locations(member, shape) for member, shape in files if isinstance(shape, Shape)
    ]
