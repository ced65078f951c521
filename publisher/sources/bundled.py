"""The default source: DB-IP Country Lite, as it comes with the package."""

from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

from publisher.config import BUNDLED
from publisher.format import tablefile
from publisher.sources.part import Part
from publisher.sources.vendors import DBIP

PATH = Path(__file__).parent.parent / "data" / "dbip-country-lite.parquet"
CURRENT_URL = "https://download.db-ip.com/free/dbip-country-lite-{year}-{month}.csv.gz"


def read() -> Part:
    table = tablefile.decode(PATH)
    dated = date.fromisoformat(pl.read_parquet_metadata(PATH)["date"])
    age = (datetime.now(UTC).date() - dated).days
    note = (
        f"The bundled DB-IP Country Lite data is from {dated}, {age} days old. "
        f"For this month's: geopublish build --source '{CURRENT_URL}'"
    )
    return Part(BUNDLED, "dbip-country-lite", table.located(), table, DBIP.credit, notes=(note,))
