"""A column of addresses to location ids. No I/O."""

import numpy as np
import polars as pl

from publisher.enrich.tally import IPV6, OCTET4, Tally, scrambled
from publisher.errors import AddressError
from publisher.keytables.collapse import key_tables
from publisher.keytables.majority import majority
from publisher.ranges import address, arrays
from publisher.ranges.address import OCTET
from publisher.ranges.arrays import Array
from publisher.ranges.table import RangeTable

_IPV4 = rf"^{OCTET}(?:\.{OCTET}){{3}}$"
_NETWORK = rf"^(?:::[fF]{{4}}:)?({OCTET}(?:\.{OCTET}){{2}})(?:\.(?:[xX]+|\*)?)?$"
_MIXED = OCTET4  # as the tier of a /24: the address itself decides


class Locator:
    """May be used from several threads."""

    def __init__(self, table: RangeTable) -> None:
        self.tally = Tally()
        self._ipv4, self._ipv6 = table.families[4], table.families[6]
        # The key tables, spread over one entry for each /24: its id, and below that its tier.
        levels = key_tables(self._ipv4)
        starts = np.concatenate([level.addresses(level.prefixes) for level in levels])
        ids = self._ipv4.ids[np.concatenate([level.first_rows for level in levels])]
        tiers = np.concatenate([np.full(len(level.counts), level.depth - 1) for level in levels])
        mixed = np.concatenate([level.counts > 1 for level in levels])
        ids[mixed], tiers[mixed] = majority(self._ipv4, starts[mixed], 256), _MIXED
        order = np.argsort(starts, kind="stable")
        spans = np.diff(starts[order] >> 8, append=1 << 24)
        self._by_network = np.repeat((ids << 2 | tiers).astype(np.uint32)[order], spans)

    def locate(self, column: pl.Series) -> Array:
        """Takes text, or IPv4 addresses as integers. A bad address gets the id of no data."""
        if column.dtype.is_integer():
            numbers = column.cast(pl.UInt32, strict=False)
        else:
            column = column.cast(pl.String)
            numbers = arrays.parse_ipv4(column, _IPV4)
        ids, parsed = np.zeros(len(column), np.uint32), numbers.is_not_null().to_numpy()
        ids[parsed] = self._whole(numbers.drop_nulls().to_numpy())
        if len(rest := np.flatnonzero(~parsed)):
            ids[rest] = self._rare(
                column.gather(rest).cast(pl.String).fill_null("").str.strip_chars()
            )
        return ids

    def _whole(self, addresses: Array) -> Array:
        entries = self._by_network[addresses >> 8]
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
        networks = arrays.parse_ipv4(texts.gather(rows).str.extract(_NETWORK) + ".0", _IPV4)
        rows, firsts = rows[networks.is_not_null().to_numpy()], networks.drop_nulls().to_numpy()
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
