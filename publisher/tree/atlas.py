"""The data of the IPv4 map: one value for each /16, as runs of [value, length, value, ...]."""

from collections.abc import Sequence

import numpy as np

from publisher.keytables.collapse import Level
from publisher.keytables.majority import majority
from publisher.ranges import arrays, location
from publisher.ranges.arrays import Array
from publisher.ranges.table import RangeTable

CELLS = np.arange(1 << 16, dtype=np.uint32) << 16  # each one's first address


def runs(values: Array) -> list[int]:
    starts = np.flatnonzero(arrays.changes(values))
    lengths = np.diff(starts, append=len(values))
    return [*np.column_stack([values[starts], lengths]).ravel().tolist()]


def countries(table: RangeTable) -> dict[str, object]:
    """The country of most of each cell. None is no data, and "" is data with no country."""
    ids, cells = np.unique(majority(table.families[4], CELLS, 1 << 16), return_inverse=True)
    names = [location.decode(table.locations[each]).get("country") for each in ids]
    return {"names": names, "country": runs(cells)}


def levels(tree: Sequence[Level]) -> list[int]:
    """How many octets the paths of each cell's files have."""
    first, second = (level.split for level in tree if level.version == 4 and level.depth < 3)
    return runs(1 + np.isin(CELLS >> 24, first) + np.isin(CELLS >> 16, second))
