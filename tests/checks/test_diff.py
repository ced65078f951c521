import json
from collections import Counter
from itertools import pairwise

import pytest

from tests.support import oracle, samples


@pytest.mark.parametrize("seed", range(4))
def test_against_the_oracle(run, tmp_path, seed):
    rows = [[r for r in samples.random_rows(s) if r.version == 4] for s in (seed, seed + 100)]
    old, new = (samples.build(tmp_path / name, each) for name, each in zip("ab", rows, strict=True))
    found = json.loads(run("diff", old.root, new.root, "--json").stdout)

    gained, lost = Counter(), Counter()
    cuts = [number for version, number in oracle.edges(rows[0] + rows[1]) if version == 4]
    for first, beyond in pairwise([*cuts, 2**32]):
        before, after = ((oracle.answer(r, 4, first) or {}).get("country", "no data") for r in rows)
        if before != after:
            lost[before] += beyond - first
            gained[after] += beyond - first
    ipv4 = found["families"][0]
    assert ipv4["moved"] == gained.total() > 0
    assert {each["name"]: (each["gained"], each["lost"]) for each in ipv4["countries"]} == {
        name: (gained[name], lost[name]) for name in gained + lost
    }
    had, has = samples.files(old.public), samples.files(new.public)
    assert found["files_to_write"] == len(has.items() - had.items())
    assert found["files_to_delete"] == len(had.keys() - has.keys())


def test_the_largest_move_comes_first(run, months):
    words = " ".join(run("diff", months["a"].root, months["c"].root).stdout.split())
    assert "to 1.0.1.0 - 1.255.255.255 16,776,960 no data FJ 1.0.0.0 - 1.0.0.255 256 AU FJ" in words
    assert "IPv6: no address changes" in words


def test_a_folder_with_no_site(refused, months):
    assert "nowhere holds no built site" in refused("diff", "nowhere", months["a"].root)
