"""A release's description. With the range table, it is enough to build the same tree again."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from publisher.errors import GeopublishError
from publisher.format.paths import FORMAT

# The files of the private folder.
RELEASE = "release.json"
RANGES = "ranges.parquet"
COUNTRIES = "countries.parquet"  # from before `fields` was applied, for the guards
MANIFEST = "manifest.parquet"
KEPT_FILES = (RANGES, COUNTRIES, RELEASE)  # what a rollback needs


@dataclass(frozen=True)
class Credit:
    text: str
    url: str | None = None


@dataclass(frozen=True)
class Recipe:
    """How a range table becomes a tree."""

    layout: str
    max_ranges: int
    attribution: tuple[Credit, ...]


@dataclass(frozen=True)
class Release:
    id: str
    fields: tuple[str, ...]
    recipe: Recipe

    def encode(self) -> bytes:
        content = {"format": FORMAT, "release": self.id, "fields": self.fields}
        return json.dumps(content | asdict(self.recipe), indent=1).encode() + b"\n"

    @classmethod
    def decode(cls, body: bytes) -> "Release":
        content = json.loads(body)
        require_known_format(content["format"])
        credits = tuple(Credit(entry["text"], entry["url"]) for entry in content["attribution"])
        recipe = Recipe(content["layout"], content["max_ranges"], credits)
        return cls(content["release"], tuple(content["fields"]), recipe)


def require_known_format(found: object) -> None:
    if found != FORMAT:
        raise GeopublishError(
            f"this was stored in format {found}, and this geopublish reads format {FORMAT}; "
            "upgrade geopublish"
        )


class ReleaseHash:
    """The release id. Add IPv4's data files, then IPv6's, each by level and then by address."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, paths: Iterable[str], bodies: Iterable[bytes]) -> None:
        files = zip(map(str.encode, paths), bodies, strict=True)
        self._hash.update(b"".join(map(b"%b\n%b\n".__mod__, files)))

    def id(self) -> str:
        return self._hash.hexdigest()[:16]


def md5(body: bytes) -> str:
    """A file's hash in the manifest. MD5, because most buckets list it as the ETag."""
    return hashlib.md5(body, usedforsecurity=False).hexdigest()
