"""Headless Chromium, and what a lookup costs in it."""

import gzip
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import servers

_QUIET = ["background-networking", "component-update", "sync", "quic"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = [f"--disable-{each}" for each in _QUIET]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def cold_lookups(browser, root, script, addresses):
    """For each address, from another origin and with no cache: the answer, and each request's
    path, status and gzipped size. `script(base, address)` is the function that looks it up."""
    files = servers.Files(Path(root))
    blank = servers.answering(lambda request: (200, {"Content-Type": "text/html"}, b""))
    with servers.answering(files) as base, blank as elsewhere, browser.new_page() as page:
        for address in addresses:
            page.goto(elsewhere)  # a plain server sends no validator, so nothing is cached
            files.log.clear()
            answer = page.evaluate(f"(given) => ({script})(...given)", [base, address])
            yield answer, [(path, status, _gzipped(root, path)) for path, status in files.log]


def _gzipped(root, path):
    file = Path(root, path.lstrip("/"))
    return len(gzip.compress(file.read_bytes(), 6)) if file.is_file() else 0
