"""Writes files into a site folder, so that a reader meets no hole and no half-written file."""

import contextlib
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl

from publisher.errors import GeopublishError
from publisher.format import paths
from publisher.progress import Advance, Reporter
from publisher.site import BUILDING, Site

_THREADS = 2
_CHUNK = 1024  # files


@contextmanager
def writing(site: Site, report: Reporter) -> Iterator["Folder"]:
    """Until this ends well, the site is marked as unfinished, and no other command takes it."""
    _require_ours(site)
    site.private.mkdir(parents=True, exist_ok=True)
    with site.locked(report, exclusive=True):
        (site.private / BUILDING).touch()
        scratch = site.private / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        pool = ThreadPoolExecutor(_THREADS)
        try:
            yield Folder(site, str(scratch), pool)
        finally:
            pool.shutdown(cancel_futures=True)
            shutil.rmtree(scratch, ignore_errors=True)
        (site.private / BUILDING).unlink()


def _require_ours(site: Site) -> None:
    """Files that are named like ours are ours if the private folder or the index says so."""
    index = site.public / paths.INDEX
    if site.private.exists() or (index.is_file() and b'"split":[' in index.read_bytes()):
        return
    if len(found := site.own_files()):
        raise GeopublishError(
            f"{site.public / found[0]} was not written by geopublish, and a build would replace "
            "or delete it; move it away, or choose another --out"
        )


class Folder:
    def __init__(self, site: Site, scratch: str, pool: ThreadPoolExecutor) -> None:
        self.written = 0
        self._site, self._scratch, self._pool = site, scratch, pool
        self._pending: deque[Future[tuple[int, int]]] = deque()
        # A first tree is written out of sight, which needs one rename instead of one a file.
        self._first = not os.path.lexists(site.public)
        self._root = f"{scratch}/{paths.PUBLIC}" if self._first else str(site.public)

    def add(self, names: Sequence[str], bodies: Sequence[bytes], advance: Advance) -> None:
        """Start writing data files, while the caller renders the next."""
        self.wait(advance, leaving=4 * _THREADS)
        for at in range(0, len(names), _CHUNK):
            chunk = names[at : at + _CHUNK], bodies[at : at + _CHUNK]
            self._pending.append(self._pool.submit(self._write, *chunk))

    def wait(self, advance: Advance, leaving: int = 0) -> None:
        while len(self._pending) > leaving:
            seen, written = self._pending.popleft().result()
            self.written += written
            advance(seen)

    def finish(self, entry_files: Mapping[str, bytes], wanted: pl.DataFrame) -> int:
        """Once the data is in place: the entry files, then the deletes. Gives their number."""
        self.written += self._write(list(entry_files), list(entry_files.values()))[1]
        if self._first:
            os.rename(self._root, self._site.public)
            return 0
        stale = self._site.own_files().to_frame().join(wanted, on="path", how="anti")["path"]
        folders = set()
        for path in stale:
            os.unlink(f"{self._root}/{path}")
            while path := path.rpartition("/")[0]:
                folders.add(path)
        for folder in sorted(folders, reverse=True):
            with contextlib.suppress(OSError):  # it still holds something
                os.rmdir(f"{self._root}/{folder}")
        return len(stale)

    def keep(self, name: str, body: bytes) -> None:
        """Write a file of the private folder."""
        self._update(str(self._site.private / name), body)

    def _write(self, names: Sequence[str], bodies: Sequence[bytes]) -> tuple[int, int]:
        write = _create if self._first else self._update
        files = zip(names, bodies, strict=True)
        return len(names), sum(write(f"{self._root}/{name}", body) for name, body in files)

    def _update(self, path: str, body: bytes) -> bool:
        try:
            file = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        else:
            try:
                if os.read(file, len(body) + 1) == body:
                    return False
            finally:
                os.close(file)
        temporary = f"{self._scratch}/{threading.get_ident()}"
        _create(temporary, body)
        os.replace(temporary, path)
        return True


def _create(path: str, body: bytes) -> bool:
    # Not open(): it makes three more system calls for each file, and those are the build's cost.
    try:
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return _create(path, body)
    try:
        while body:
            body = body[os.write(file, body) :]
    finally:
        os.close(file)
    return True
