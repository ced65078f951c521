"""Locations: flat JSON objects, held as their canonical text so that equal ones compare equal."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

Location = dict[str, Any]

PLACE_FIELDS = (
    "country",
    "region",
    "region_code",
    "city",
    "postal_code",
    "latitude",
    "longitude",
    "timezone",
    "utc_offset",
)
NETWORK_FIELDS = ("asn", "as_org")
FIELDS = PLACE_FIELDS + NETWORK_FIELDS
NO_DATA = "null"
MAX_BYTES = 1024

_RANK = {name: rank for rank, name in enumerate(FIELDS)}
compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def in_order(names: Iterable[str]) -> list[str]:
    """The standard fields in their fixed order, then the user's own by name."""
    return sorted(names, key=lambda name: (_RANK.get(name, len(_RANK)), name))


def encode(location: Mapping[str, Any] | None) -> str:
    if not location:
        return NO_DATA
    return compact_json({name: location[name] for name in in_order(location)})


def decode(text: str) -> Location:
    """The fields of a location; none for no data."""
    return json.loads(text) or {}


def layered(earlier: Location, later: Location) -> Location:
    """`later` over `earlier`. Place fields are replaced together, and so are network fields."""
    replaced = {
        name
        for group in (PLACE_FIELDS, NETWORK_FIELDS)
        if not later.keys().isdisjoint(group)
        for name in group
    }
    return {name: value for name, value in earlier.items() if name not in replaced} | later


class Numbering:
    """Gives each distinct location an id. No data is always 0."""

    def __init__(self) -> None:
        self._ids = {NO_DATA: 0}

    def id_of(self, text: str) -> int:
        return self._ids.setdefault(text, len(self._ids))

    def locations(self) -> list[str]:
        return list(self._ids)
