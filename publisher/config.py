"""site_config.yaml, read into frozen and validated settings."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from publisher.errors import GeopublishError, shown

BUNDLED = "bundled"  # names the bundled country data among the sources
LAYOUTS = ("packed", "compact", "keys")
DAY = 86400
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": DAY}


@dataclass(frozen=True)
class Source:
    path: str
    format: str | None = None
    columns: Mapping[str, str | int] = field(default_factory=dict)
    attribution: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Cache:
    """Durations are in seconds."""

    browser: float = DAY
    stale: float = 7 * DAY
    edge: float | None = None


@dataclass(frozen=True)
class Sync:
    """Durations are in seconds. `prefix` is empty or ends in a slash."""

    bucket: str | None = None
    prefix: str = ""
    endpoint_url: str | None = None
    distribution_id: str | None = None
    keep: int = 3
    keep_for: float | None = None
    max_change: float = 0.1
    lease: float = 120
    retire_after: float = 30
    concurrency: int = 64


@dataclass(frozen=True)
class Config:
    sources: tuple[Source, ...] = ()
    fields: tuple[str, ...] | None = None  # None publishes them all
    language: str = "en"
    site: str = "site"
    layout: str = "packed"
    max_ranges: int = 1024
    max_files: int = 5_000_000
    cache: Cache = Cache()
    sync: Sync = Sync()


def is_url(place: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+]+://", place) is not None


def nearest(word: str, known: Iterable[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0)[0]


def load(path: Path) -> Config:
    try:
        config = Config(**_section(_read_yaml(path), _TOP, ""))
    except ValueError as error:
        raise GeopublishError(f"{path}: {error}") from None

    def anchored(place: str) -> str:
        if is_url(place) or place == BUNDLED:
            return place
        return os.path.join(os.path.dirname(path), os.path.expanduser(place))

    sources = tuple(replace(source, path=anchored(source.path)) for source in config.sources)
    return replace(config, sources=sources, site=anchored(config.site))


def override(config: Config, **flags: object) -> Config:
    """Apply the flags that were given. They are named and checked like the settings."""
    top: dict[str, Any] = {}
    sync: dict[str, Any] = {}
    for name, value in flags.items():
        if value is None:
            continue
        rules, changes = (_SYNC, sync) if name in _SYNC else (_TOP, top)
        try:
            changes[name] = rules[name](value)
        except _Expected as wanted:
            flag = "--" + name.replace("_", "-")
            raise GeopublishError(f"{flag} is {shown(value)}; it must be {wanted}") from None
    return replace(config, sync=replace(config.sync, **sync), **top)


def _read_yaml(path: Path) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        """Refuses a repeated key, whose first value PyYAML would drop without a word."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            seen = []
            for key, _ in node.value:
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise ValueError(f"line {line} sets {shown(key.value)} again; keep one")
                seen.append(key.value)
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(path.read_text("utf-8-sig"), Loader)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        # Not str(error): it quotes the line, which may hold a licence key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(
            f"line {line} is not valid YAML ({error.problem}); indent with spaces, "
            "and put quotes round values that hold { } : or #"
        ) from None
    except yaml.YAMLError:
        raise ValueError("holds control characters; save it as plain UTF-8 text") from None


class _Expected(Exception):
    """A rule refuses a value, and names what it would take."""


_Rule = Callable[[Any], Any]


def _section(given: object, rules: Mapping[str, _Rule], where: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise ValueError(
            f"{where.rstrip('.') or 'the file'} must hold `key: value` lines, "
            f"with keys such as {next(iter(rules))}"
        )
    values = {}
    for key, value in given.items():
        if key not in rules:
            elsewhere = {name: f"sync.{name}" for name in _SYNC if not where}
            known = elsewhere | {name: where + name for name in rules}
            hint = known[nearest(str(key), known)]
            raise ValueError(f"unknown key {shown(f'{where}{key}')}; did you mean {hint}?")
        try:
            if value is not None:
                values[key] = rules[key](value)
        except _Expected as wanted:
            raise ValueError(f"{where}{key} is {shown(value)}; it must be {wanted}") from None
    return values


def _matching(pattern: str, wanted: str) -> _Rule:
    def rule(value: object) -> str:
        if type(value) not in (str, int) or not re.fullmatch(pattern, str(value)):
            raise _Expected(wanted)
        return str(value)

    return rule


def _whole(least: int) -> _Rule:
    def rule(value: object) -> int:
        if not re.fullmatch("[0-9]+", str(value)) or int(str(value)) < least:
            raise _Expected(f"a whole number of at least {least}")
        return int(str(value))

    return rule


def _duration(least: int = 0) -> _Rule:
    def rule(value: object) -> float:
        match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhd]?)", str(value))
        if not match or (seconds := float(match[1]) * _UNITS[match[2] or "s"]) < least:
            floor = f", of at least {least}s" if least else ""
            raise _Expected(f"a duration such as 30s, 10m, 12h or 7d{floor}")
        return seconds

    return rule


def _age(value: object) -> float:
    if not isinstance(value, str):  # `keep_for: 30` surely means days, not seconds
        raise _Expected("a duration with its unit, such as 30d")
    return float(_duration()(value))


def _share(value: object) -> float:
    if not re.fullmatch(r"0?\.[0-9]+|0|1(\.0*)?|[0-9.]+e-[0-9]+", str(value)):
        raise _Expected("a share from 0 to 1, such as 0.1 for 10%")
    return float(str(value))


def _prefix(value: object) -> str:
    # The prefix is part of URLs, IAM patterns and CloudFront paths, where * and ? are wildcards.
    wanted = "folder names of letters, digits, - _ and . such as geo/v1"
    folders: str = _matching(r"/?([A-Za-z0-9_-][A-Za-z0-9._-]*(/|$))*", wanted)(value).strip("/")
    return folders and folders + "/"


def _fields(value: object) -> tuple[str, ...] | None:
    if value in ("all", ["all"]):
        return None
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list) or not names or not all(str(name).strip() for name in names):
        raise _Expected("`all`, or names such as country,city")
    return tuple(dict.fromkeys(str(name).strip() for name in names))


def _columns(value: object) -> dict[str, str | int]:
    if not isinstance(value, dict) or not all(
        isinstance(name, str) and (type(column) is str or (type(column) is int and column > 0))
        for name, column in value.items()
    ):
        raise _Expected("fields with a column name or number (from 1) each: {country: Land}")
    return value


def _sources(value: object) -> tuple[Source, ...]:
    sources = []
    for number, entry in enumerate(value if isinstance(value, list) else [value], 1):
        where = f"sources[{number}]."
        values = _section({"path": entry} if isinstance(entry, str) else entry, _SOURCE, where)
        if "path" not in values:
            raise ValueError(f"{where}path is missing; give the source's file, folder or URL")
        sources.append(Source(**values))
    return tuple(sources)


_TEXT = _matching(r"(?s).*\S.*", "text")
_LANGUAGE = _matching("[a-z]{2}(-[A-Z]{2})?", "a code such as en, de or pt-BR")
_SOURCE: dict[str, _Rule] = {
    "path": _TEXT,
    "format": _TEXT,
    "columns": _columns,
    "attribution": _TEXT,
    "language": _LANGUAGE,
}
_CACHE: dict[str, _Rule] = {"browser": _duration(), "stale": _duration(), "edge": _duration()}
_SYNC: dict[str, _Rule] = {
    "bucket": _matching(r"[A-Za-z0-9._-]{1,255}", "a bucket's name, without s3:// or a path"),
    "prefix": _prefix,
    "endpoint_url": _matching(r"https?://[^\s@]+", "a URL such as http://127.0.0.1:9000"),
    "distribution_id": _matching("[A-Za-z0-9]+", "a CloudFront id such as E2QWRUHEXAMPLE"),
    "keep": _whole(1),
    "keep_for": _age,
    "max_change": _share,
    "lease": _duration(1),
    "retire_after": _duration(),
    "concurrency": _whole(1),
}
_TOP: dict[str, _Rule] = {
    "sources": _sources,
    "fields": _fields,
    "language": _LANGUAGE,
    "site": _TEXT,
    "layout": _matching("|".join(LAYOUTS), "one of " + ", ".join(LAYOUTS)),
    "max_ranges": _whole(256),
    "max_files": _whole(1),
    "cache": lambda value: Cache(**_section(value, _CACHE, "cache.")),
    "sync": lambda value: Sync(**_section(value, _SYNC, "sync.")),
}
