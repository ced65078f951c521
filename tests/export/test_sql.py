import json
from pathlib import Path

import polars as pl
import pytest
import sqlglot

from publisher.cli.export import DIALECTS
from publisher.export import sql
from tests.support import engines, samples

ANSWERS, MALFORMED = samples.vectors()
IPV4 = {address: answer for address, answer in ANSWERS.items() if ":" not in address}
MOUNTAIN_VIEW = {"country": "US", "city": "Mountain View"}
WITHOUT_HOST = dict.fromkeys(["8.8.8", "8.8.8.", "8.8.8.x", "8.8.8.*"], MOUNTAIN_VIEW)
OTHER_FORMS = dict.fromkeys([" 8.8.8.1 ", "::FFFF:8.8.8.1"], MOUNTAIN_VIEW)
UNANSWERED = [None, "2a02:1210::1", "8.8.8.256", "8.8.8.08", "8.8.8.8.8", "9" * 30 + ".1.1.1", "'"]
UNANSWERED += [text for text in MALFORMED if text.strip() == text and text not in WITHOUT_HOST]


def on(*engines_and_formats):
    """Each engine stays in one worker, so that Spark starts once."""
    return [
        pytest.param(engine, kind, marks=pytest.mark.xdist_group(engine))
        for engine, kind in map(str.split, engines_and_formats)
    ]


@pytest.fixture
def joined(run, tmp_path):
    def join(site, engine, kind, log, *flags):
        out = tmp_path / "it's here"
        run(
            "export",
            "--site",
            site.root,
            "--out",
            out,
            "--dialect",
            engine,
            "--format",
            kind,
            *flags,
        )
        log.with_row_index("n").cast({"n": int}).write_parquet("log.parquet")
        found = getattr(engines, engine)(out, tmp_path / "log.parquet").sort("n")
        assert found["n"].to_list() == list(range(len(log)))
        return found

    return join


def places(frame):
    rows = frame.select("country", "city").iter_rows(named=True)
    return [
        {name: value for name, value in row.items() if value is not None} or None for row in rows
    ]


@pytest.mark.parametrize(
    ("engine", "kind"),
    on("duckdb parquet", "duckdb csv", "clickhouse parquet", "clickhouse csv")
    + on("spark parquet", "spark csv", "postgresql csv"),
)
def test_every_row_comes_out_once_with_its_answer(joined, small_site, engine, kind):
    wanted = IPV4 | WITHOUT_HOST | OTHER_FORMS | dict.fromkeys(UNANSWERED)
    found = joined(small_site, engine, kind, pl.DataFrame({"ip": [*wanted] * 2}))
    assert list(zip([*wanted] * 2, places(found), strict=True)) == [*wanted.items()] * 2


@pytest.mark.parametrize(
    ("engine", "kind"),
    on("duckdb parquet", "clickhouse parquet", "spark parquet", "postgresql csv"),
)
def test_a_log_of_integers(joined, small_site, engine, kind):
    wanted = {0x08080801: MOUNTAIN_VIEW, 0: {"country": "AQ"}, -1: None, 2**32: None, None: None}
    wanted[2**31] = {"country": "NA", "city": "Windhoek"}
    log = pl.DataFrame({"client": list(wanted)})
    found = joined(small_site, engine, kind, log, "--integer", "--column=client")
    assert places(found) == list(wanted.values())


@pytest.mark.parametrize(("engine", "kind"), on("duckdb parquet", "clickhouse parquet"))
def test_both_ends_of_every_real_range(joined, real_site, real_ends, engine, kind):
    log = real_ends.filter(~pl.col("ip").str.contains(":"))
    found = joined(real_site, engine, kind, log)
    assert len(found) > 700_000
    assert found["country"].equals(found["expected"])


@pytest.mark.parametrize("dialect", ["athena", "trino", "bigquery"])
def test_the_hosted_dialects_parse(run, small_site, dialect):
    run("export", "--site", small_site.root, "--dialect", dialect)
    load, join = engines.statements(Path("export"))
    tables = {table.name for table in sqlglot.parse_one(join, dialect).find_all(sqlglot.exp.Table)}
    parsed = [sqlglot.parse_one(statement, dialect) for statement in load]
    made = {each.this.this.name for each in parsed if isinstance(each, sqlglot.exp.Create)}
    assert made == tables - {"logs"} | {"geo_ranges"}


def test_the_command_offers_every_dialect():
    assert set(DIALECTS) == set(sql.DIALECTS)


def test_a_name_cannot_become_sql_and_a_refusal_writes_nothing(run, refused, small_site):
    flags = ["export", "--site", small_site.root, "--dialect=duckdb"]
    written = json.loads(run(*flags, "--json").stdout)["files"]
    before = samples.files(Path("export"))
    assert set(before) == set(written)
    assert "cannot be a name" in refused(*flags, "--fields=country", '--column=ip"; DROP TABLE x')
    assert samples.files(Path("export")) == before
