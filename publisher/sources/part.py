"""What one data file contributes to a build."""

from dataclasses import dataclass

from publisher.format.release import Credit
from publisher.ranges.table import RangeTable


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    format: str
    rows: int
    table: RangeTable
    credit: Credit | None
    restriction: str | None = None  # what the vendor's licence forbids
    conflicts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
