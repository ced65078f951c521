"""Lookups over HTTP."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar, cast

from publisher.errors import UnavailableError
from publisher.format import document, paths
from publisher.format.headers import seconds
from publisher.ranges.address import to_text
from publisher.ranges.location import Location
from publisher.services.web import Web

MAX_AGE = 600  # seconds in memory, unless the file's Cache-Control allows fewer
MAX_FILES = 4096
_T = TypeVar("_T")


class WebReader:
    def __init__(self, site: str) -> None:
        self._web = Web(site)
        self._lock = threading.Lock()
        self._under_way: dict[tuple[str, bool], Future[Any]] = {}
        self._kept: dict[str, tuple[float, Any]] = {}  # with their expiry, the oldest first

    def lookup(self, address: bytes) -> Location | None:
        split = self._get(paths.INDEX, _splits, reload=False) or ()
        hinted_first = sorted(paths.stems_of(address), key=lambda stem: stem in split)
        hinted, *others = hinted_first
        for reload in (False, True):
            for stem in [hinted, *sorted(others, key=len)]:
                found = self._get(f"{stem}.json", partial(document.parse, stem=stem), reload)
                if found:
                    return found.answer(address)
        raise UnavailableError(
            f"{self._web.label} has no file on the path of {to_text(address)}; check that this "
            f"is the URL above {paths.PUBLIC}/, then run `geopublish sync` to repair it"
        )

    def close(self) -> None:
        self._web.close()

    def _get(self, path: str, parse: Callable[[bytes], _T], reload: bool) -> _T | None:
        """Threads share a request. Only a success outlives it."""
        with self._lock:
            expiry, kept = self._kept.get(path, (0.0, None))
            if time.monotonic() < expiry:
                return cast("_T", kept)
            ours: Future[_T | None] = Future()
            shared: Future[_T | None] = self._under_way.setdefault((path, reload), ours)
        if shared is ours:
            try:
                ours.set_result(self._fetch(path, parse, reload))
            except BaseException as error:
                ours.set_exception(error)
            finally:
                with self._lock:
                    del self._under_way[path, reload]
        return shared.result()

    def _fetch(self, path: str, parse: Callable[[bytes], _T], reload: bool) -> _T | None:
        path_in_site = f"{paths.PUBLIC}/{path}"
        response = self._web.get(path_in_site, {"Cache-Control": "no-cache"} if reload else {})
        if not response.ok:
            return None
        try:
            parsed = parse(response.content)
        except ValueError as error:
            raise UnavailableError(
                f"{self._web.label}/{path_in_site} is {error}; check the URL, and that the "
                "server answers 404 for a missing file"
            ) from None
        allowed = seconds(response.headers.get("Cache-Control", ""), "max-age")
        lifetime = MAX_AGE if allowed is None else min(allowed, MAX_AGE)
        with self._lock:
            self._kept.pop(path, None)
            self._kept[path] = time.monotonic() + lifetime, parsed
            if len(self._kept) > MAX_FILES:
                del self._kept[next(iter(self._kept))]
        return parsed


def _splits(body: bytes) -> frozenset[str]:
    try:
        return frozenset(json.loads(body)["split"])
    except (LookupError, TypeError, ValueError):
        raise ValueError("not an index of format 1") from None
