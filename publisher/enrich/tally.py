"""Which table resolved how many requests and distinct addresses, counted in fixed memory."""

import threading
from dataclasses import dataclass

import numpy as np

from publisher.ranges.arrays import ONES, Array

TIERS = ("octet1", "octet2", "octet3", "octet4", "ipv6")
OCTET4, IPV6 = 3, 4
SAMPLE = 1 << 16


@dataclass(frozen=True)
class Resolved:
    table: str
    requests: int
    share_of_requests: float
    share_of_addresses: float


@dataclass(frozen=True)
class Summary:
    rows: int
    bad: int
    first_bad: str | None
    distinct: int
    distinct_is_exact: bool
    resolved: list[Resolved]


def scrambled(values: Array) -> Array:
    """A one-to-one hash of 64-bit integers."""
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        values = values * np.uint64(multiplier)
        values ^= values >> 32
    return values


class Tally:
    """Keeps the SAMPLE addresses with the smallest hashes: all of them, or a fair sample."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests = np.zeros(len(TIERS), np.int64)
        self._hashes, self._tiers = np.zeros(0, np.uint64), np.zeros(0, np.uint8)
        self._ceiling = ONES
        self._bad, self._first_bad = 0, list[str]()

    def add(self, addresses: Array, tiers: Array) -> None:
        counts, hashes = np.bincount(tiers, minlength=len(TIERS)), scrambled(addresses)
        with self._lock:
            self._requests += counts
            small = hashes <= self._ceiling
            if small.any():
                hashes, first = np.unique(np.append(self._hashes, hashes[small]), return_index=True)
                self._hashes = hashes[:SAMPLE]
                self._tiers = np.append(self._tiers, tiers[small].astype(np.uint8))[first[:SAMPLE]]
                if len(hashes) > SAMPLE:
                    self._ceiling = self._hashes[-1]

    def add_bad(self, text: str) -> None:
        with self._lock:
            self._bad += 1
            self._first_bad = self._first_bad or [text]

    def summary(self) -> Summary:
        good, sampled = int(self._requests.sum()), len(self._hashes)
        exact = bool(self._ceiling == ONES)
        distinct = sampled if exact else min(good, round(sampled * 2**64 / int(self._ceiling)))
        addresses = np.bincount(self._tiers, minlength=len(TIERS)).tolist()
        resolved = [
            Resolved(name, requests, requests / max(good, 1), seen / max(sampled, 1))
            for name, requests, seen in zip(TIERS, self._requests.tolist(), addresses, strict=True)
        ]
        first_bad = next(iter(self._first_bad), None)
        return Summary(good + self._bad, self._bad, first_bad, distinct, exact, resolved)
