"""A column of addresses to location ids. No I/O."""

import numpy as np
import polars as pl

from publisher.enrich.tally import IPV6, OCTET4, Tally, scrambled
from publisher.errors import AddressError
from publisher.keytables.majority import majority
from publisher.ranges import address, arrays, dotted
from publisher.ranges.address import OCTET
from publisher.ranges.arrays import Array
from publisher.ranges.table import Ranges, RangeTable

_NETWORK = rf"^(?:::[fF]{{4}}:)?({OCTET}(?:\.{OCTET}){{2}})(?:\.(?:[xX]+|\*)?)?$"
_MIXED = OCTET4  # as the tier of a /24: the address itself decides


class Locator:
    """May be used from several threads."""

    def __init__(self, table: RangeTable) -> None:
        self.tally = Tally()
        self._ipv4, self._ipv6 = table.families[4], table.families[6]
        self._by_network = _spread(self._ipv4)

    def locate(self, column: pl.Series) -> Array:
        """Takes text, or IPv4 addresses as integers. A bad address gets the id of no data."""
        if column.dtype.is_integer():
            fitting = column.cast(pl.UInt32, strict=False)
            numbers, parsed = fitting.fill_null(0).to_numpy(), fitting.is_not_null().to_numpy()
        else:
            numbers, parsed = dotted.parse(column.cast(pl.String))
        return self.locate_parsed(numbers, parsed, column.filter(~parsed))

    def locate_parsed(self, numbers: Array, parsed: Array, rest: pl.Series) -> Array:
        """`numbers` holds IPv4 addresses where `parsed` is set, and `rest` the other cells."""
        if not len(rest):
            return self._whole(numbers)
        ids = np.zeros(len(numbers), np.uint32)
        ids[parsed] = self._whole(numbers[parsed])
        ids[~parsed] = self._rare(rest.cast(pl.String).fill_null("").str.strip_chars())
        return ids

    def _whole(self, addresses: Array) -> Array:
        entries = self._by_network.take(addresses >> 8)
        ids, tiers = entries >> 2, (entries & 3).astype(np.uint8)
        mixed = np.flatnonzero(tiers == _MIXED)
        exact = self._ipv4.ids_at(addresses[mixed])
        tiers[mixed[exact == ids[mixed]]] = _MIXED - 1
        ids[mixed] = exact
        self.tally.add(addresses.astype(np.uint64), tiers)
        return np.asarray(ids)

    def _rare(self, texts: pl.Series) -> Array:
        """IPv6, /24s, padded addresses and bad ones."""
        ids, left = np.zeros(len(texts), np.uint32), np.ones(len(texts), bool)

        colons = np.flatnonzero(texts.str.contains("^[0-9A-Fa-f:]*:[0-9A-Fa-f]*$").to_numpy())
        packed, valid = arrays.parse_ipv6(texts.gather(colons).to_list())
        high, low = arrays.halves(packed)
        valid &= (high != 0) | (low >> 32 != 0xFFFF)
        ids[colons[valid]], left[colons[valid]] = self._sixes(packed[valid]), False

        rows = np.flatnonzero(left)
        networks, valid = dotted.parse(texts.gather(rows).str.extract(_NETWORK) + ".0")
        rows, firsts = rows[valid], networks[valid]
        entries = self._by_network[firsts >> 8]
        ids[rows], left[rows] = entries >> 2, False
        self.tally.add(firsts + np.uint64(1 << 32), np.minimum(entries & 3, _MIXED - 1))

        found: dict[int, list[tuple[int, bytes]]] = {4: [], 16: []}
        rows = np.flatnonzero(left)
        for row, text in zip(rows.tolist(), texts.gather(rows).to_list(), strict=True):
            try:
                parsed = address.parse(text)
                found[len(parsed)].append((row, parsed))
            except AddressError:
                self.tally.add_bad(text)
        fours, sixes = (b"".join(parsed for _, parsed in found[size]) for size in (4, 16))
        ids[[row for row, _ in found[4]]] = self._whole(
            np.frombuffer(fours, ">u4").astype(np.uint32)
        )
        ids[[row for row, _ in found[16]]] = self._sixes(np.frombuffer(sixes, "S16"))
        return ids

    def _sixes(self, addresses: Array) -> Array:
        high, low = arrays.halves(addresses)
        self.tally.add(scrambled(high + np.uint64(1)) ^ low, np.full(len(high), IPV6))
        return self._ipv6.ids_at(addresses)


def _spread(ipv4: Ranges) -> Array:
    """The key tables, with one entry for each /24: its id, and in the last two bits its tier."""
    spans = np.diff((ipv4.starts.astype(np.int64) + 255) >> 8, append=1 << 24)
    entries = np.repeat(ipv4.ids << 2, spans)
    for bits in (24, 16, 8):  # each prefix that a range starts inside is one tier further down
        inside = ipv4.starts[ipv4.starts & (1 << bits) - 1 != 0] >> bits
        split = inside[arrays.changes(inside)]
        entries.reshape(1 << 32 - bits, -1)[split] += 1
    entries[split] = majority(ipv4, split << 8, 256) << 2 | _MIXED
    return entries
