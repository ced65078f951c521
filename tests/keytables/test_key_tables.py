from collections import Counter

import numpy as np

from publisher.keytables.collapse import files_of, key_tables
from publisher.keytables.majority import majority
from publisher.ranges.table import Ranges


def test_the_real_data_gives_the_designed_key_tables(real_site):
    first, second, third = key_tables(real_site.table().families[4])
    uniform = [np.count_nonzero(level.counts == 1) for level in (first, second, third)]
    assert uniform == [47, 41_403, 3_070_341]
    assert np.count_nonzero(third.counts > 1) == 27_515


def test_the_real_data_gives_the_designed_file_counts(real_site):
    def counts(layout, max_ranges):
        families = real_site.table().families.values()
        return [sum(len(e.prefixes) for e in files_of(f, layout, max_ranges)) for f in families]

    assert counts("packed", 1024) == [53_551, 25_756]
    assert counts("keys", 1024) == [3_139_306, 25_756]
    assert sum(counts("compact", 4096)) == 15_302


def test_majority_agrees_with_counting_each_address():
    rng = np.random.default_rng(1)
    for base in (0, 2**32 - 4096):
        cuts = base + rng.choice(256, 120, replace=False) * 16  # coarse, so that there are ties
        starts = np.union1d([0], cuts).astype(np.uint32)
        ranges = Ranges.joined(starts, rng.integers(0, 4, len(starts)))
        firsts = np.arange(base, base + 4096, 256).astype(np.uint32)
        each = (ranges.ids_at(first + np.arange(256, dtype=np.uint32)) for first in firsts)
        wanted = [Counter(ids.tolist()).most_common(1)[0][0] for ids in each]
        assert majority(ranges, firsts, 256).tolist() == wanted
