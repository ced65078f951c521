import ipaddress
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from tests.support import oracle, samples


def exported(run, site, *flags):
    run("export", "--site", site.root, *flags)
    return {path.stem: pl.read_parquet(path) for path in Path("export").iterdir()}


@pytest.mark.parametrize("seed", range(4))
def test_against_the_oracle(run, tmp_path, seed):
    rows = samples.random_rows(seed)
    tables = exported(run, samples.build(tmp_path / "site", rows))
    country = dict(tables["locations"].rows())
    keys = [
        {row[0]: row[1:] for row in tables[f"octet{depth}"].iter_rows()} for depth in (1, 2, 3, 4)
    ]

    def right(version, number):
        return (oracle.answer(rows, version, number) or {}).get("country")

    for version, number in oracle.edges(rows):
        if version == 6:
            within = pl.lit(f"{number:032x}").is_between("first_hex", "last_hex")
        else:
            within = pl.lit(number).is_between("first_ipnum", "last_ipnum")
        assert country[tables["ranges"].filter(within)["location_id"].item()] == right(
            version, number
        )
        if version == 6:
            continue
        prefixes = [number >> free << free for free in (24, 16, 8)]
        [found] = [keys[at][prefix] for at, prefix in enumerate(prefixes) if prefix in keys[at]]
        assert country[keys[3].get(number, found)[0]] == right(4, number)
        shares = Counter(right(4, prefixes[2] + host) for host in range(256))
        assert shares[country[found[0]]] == max(shares.values())
        assert (False not in found[1:]) == (len(shares) == 1)
        assert (number in keys[3]) == (right(4, number) != country[found[0]])


def test_the_real_key_tables(run, real_site):
    tables = exported(run, real_site)
    exact = tables["octet3"]["exact"]
    counts = len(tables["octet1"]), len(tables["octet2"]), exact.sum(), (~exact).sum()
    assert counts == (47, 41_403, 3_070_341, 27_515)
    assert tables["octet1"].schema["ipnum"] == pl.Int64


def test_fewer_fields_collapse_again(run, refused, small_site):
    tables = exported(run, small_site, "--fields=country")
    assert tables["locations"].columns == ["location_id", "country"]
    assert tables["locations"].row(0) == (0, None)
    ends = tables["ranges"].filter(first_ipnum=int(ipaddress.ip_address("8.8.8.0")))
    assert ends["last_ip"].item() == "8.8.8.254"
    assert "did you mean city" in refused("export", "--site", small_site.root, "--fields=citty")


def test_a_csv_holds_no_formula(run, small_site):
    run("export", "--site", small_site.root, "--format=csv")
    assert '"\'=1+1, ""quoted"""' in Path("export/locations.csv").read_text()
