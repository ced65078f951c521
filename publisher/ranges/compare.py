"""What moved between two releases, by country."""

from dataclasses import dataclass

import numpy as np

from publisher.ranges import location
from publisher.ranges.arrays import Array
from publisher.ranges.table import RangeTable, aligned, sizes

NO_DATA, NO_COUNTRY = 0, 1


@dataclass(frozen=True, eq=False)
class Comparison:
    """One family, cut into pieces that have one country before and one after."""

    starts: Array
    sizes: Array
    before: Array  # indexes into `names`
    after: Array
    old_rows: Array  # the old range that each piece lies in
    names: list[str]  # starts with NO_DATA and NO_COUNTRY

    @property
    def moved(self) -> Array:
        return np.asarray(self.before != self.after)

    @property
    def harmed(self) -> Array:
        """Pieces that lose their data or change their country. Gaining either is no harm."""
        lost = (self.before != NO_DATA) & (self.after == NO_DATA)
        return np.asarray(lost | (self.moved & (self.before > NO_COUNTRY)))

    def share_of_space(self) -> float:
        """The harmed share of the space that had data."""
        located = self.sizes[self.before != NO_DATA].sum()
        return float(self.sizes[self.harmed].sum() / located) if located else 0.0

    def share_of_ranges(self) -> float:
        """The share of the old located ranges of which half or more is harmed."""
        whole = np.bincount(self.old_rows, self.sizes * (self.before != NO_DATA))
        harmed = np.bincount(self.old_rows, self.sizes * self.harmed)
        located = whole > 0
        return float(np.mean(2 * harmed[located] >= whole[located])) if located.any() else 0.0


def compare(old: RangeTable, new: RangeTable, version: int) -> Comparison:
    """Both tables come from `RangeTable.countries`."""
    numbers: dict[str | None, int] = {None: NO_DATA, "": NO_COUNTRY}

    def numbered(table: RangeTable) -> Array:
        countries = (location.decode(text).get("country") for text in table.locations)
        return np.array([numbers.setdefault(country, len(numbers)) for country in countries])

    starts, old_ids, new_ids = aligned(old.families[version], new.families[version])
    before, after = numbered(old)[old_ids], numbered(new)[new_ids]
    names = ["no data", "no country", *map(str, list(numbers)[2:])]
    old_rows = old.families[version].rows_at(starts)
    return Comparison(starts, sizes(starts), before, after, old_rows, names)
