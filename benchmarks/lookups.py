"""One lookup from cold: in a browser, and at the command line."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks import inputs
from benchmarks.measure import GEOPUBLISH, Row, Sample, command, in_turn, require
from tests.support.browser import chromium, cold_lookups

_OURS = "async (base, address) => (await import(base + '/ip/geoip.js')).lookup(address)"
_PEER = """async (base, address) => {
  const script = document.createElement("script");
  script.src = base + "/iplookup.min.js";  // it asks for its data beside itself
  await new Promise((loaded) => { script.onload = loaded; document.head.append(script); });
  return IpLookup(address);
}"""


def browser(work: Path, rounds: int) -> Iterator[Row]:
    """Counts, not times, so one round will do."""
    inputs.build(work / "site", inputs.country())
    _, built = inputs.peer_build(work / "peer")
    addresses = inputs.log(500)["ip"].to_list()
    with chromium() as launched:
        ours = list(cold_lookups(launched, work / "site", _OURS, addresses))
        theirs = list(cold_lookups(launched, built, _PEER, addresses))
    require([one[0] for one in ours] == [one[0] for one in theirs], "the clients disagree")
    counts, sizes = [], []
    for lookups in (ours, theirs):
        counts.append([Sample(mean(len(requests) for _, requests in lookups))])
        sizes.append([Sample(mean(sum(each[2] for each in requests) for _, requests in lookups))])
    work_done, peer = "Cold browser lookup", "ip-location-api"
    yield Row(work_done, peer, *counts, 2 / counts[1][0].value, unit="requests")
    yield Row(work_done, peer, *sizes, 3400 / sizes[1][0].value, unit="B")


def startup(work: Path, rounds: int) -> Iterator[Row]:
    inputs.build(work / "site", inputs.country())
    command(GEOPUBLISH, "init", cwd=work)  # so that the lookup has settings to read
    took = in_turn(
        10 * rounds,
        {
            "click": lambda n: command(sys.executable, "-c", "import click"),
            "lookup": lambda n: command(GEOPUBLISH, "lookup", "8.8.8.8", cwd=work),
            "--help": lambda n: command(GEOPUBLISH, "--help"),
        },
    )
    for name in ("lookup", "--help"):
        yield Row(f"`geopublish {name}`", "`import click`", took[name], took["click"], 3)
