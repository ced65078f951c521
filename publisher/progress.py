"""How long work reports to whoever started it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], object]


class Reporter:
    """Receives progress and messages, and drops them. The command line shows them instead."""

    def note(self, message: str) -> None:
        """Say what is going on."""

    def warn(self, message: str) -> None:
        """Say what the user should look into."""

    @contextmanager
    def task(self, title: str, total: int | None, unit: str) -> Iterator[Advance]:
        """Track one step. Call the yielded function with each further amount done."""
        yield lambda amount: None
