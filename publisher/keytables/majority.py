"""The location of most addresses in an IPv4 prefix."""

import numpy as np

from publisher.ranges import arrays
from publisher.ranges.arrays import Array
from publisher.ranges.table import Ranges


def majority(ipv4: Ranges, firsts: Array, size: int) -> Array:
    """For the sorted prefixes of `size` addresses at `firsts`. A tie goes to the earliest."""
    if not len(firsts):
        return np.zeros(0, np.uint32)
    inside = ipv4.starts[np.isin(ipv4.starts // size, firsts // size, kind="table")]
    starts = arrays.union(firsts, inside)
    prefixes = starts.astype(np.int64) // size
    ends = np.minimum(np.append(starts[1:], 2**32), (prefixes + 1) * size)
    pairs = prefixes << 32 | ipv4.ids_at(starts)
    pairs, earliest, pair_of = np.unique(pairs, return_index=True, return_inverse=True)
    ranked = pairs[np.lexsort((earliest, -np.bincount(pair_of, ends - starts), pairs >> 32))]
    return np.asarray(ranked[arrays.changes(ranked >> 32)] & 0xFFFFFFFF, np.uint32)
