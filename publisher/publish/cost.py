"""The price of a publish, at AWS's list prices for US regions in December 2026."""

from dataclasses import dataclass
from math import ceil

from publisher.format.release import KEPT_FILES
from publisher.publish.plan import Plan
from publisher.publish.store import DELETE_BATCH

PUT = LIST = 5 / 1e6
GET = 0.4 / 1e6
INVALIDATION = 0.005  # a path; the first 1,000 of a month are free
_PAGE = 1000


@dataclass(frozen=True)
class Cost:
    puts: int
    lists: int
    gets: int
    deletes: int  # requests, which are free
    invalidations: int
    dollars: float


def _price(listed: int, writes: int, deletes: int, records: int, invalidations: int) -> Cost:
    """Every run also takes and frees the lease. Its renewals, three a minute, are left out."""
    puts, lists, gets = writes + records + 2, max(1, ceil(listed / _PAGE)) + 1, 5
    dollars = puts * PUT + lists * LIST + gets * GET + invalidations * INVALIDATION
    return Cost(puts, lists, gets, ceil(deletes / DELETE_BATCH), invalidations, round(dollars, 6))


def price_plan(plan: Plan, has_cdn: bool) -> Cost:
    visible = plan.reaches_visitors
    writes = plan.count("kept", "data", "entries")
    deletes = len(plan.deletes) + len(plan.expired) + visible
    return _price(
        plan.listed, writes, deletes, visible + (not plan.empty), int(visible and has_cdn)
    )


def price_change(listed: int, writes: int, deletes: int, has_cdn: bool) -> Cost:
    """Of a sync from one release to another, where no bucket is at hand to make a plan."""
    changes = int(writes + deletes > 0)
    records = changes * (len(KEPT_FILES) + 2)
    return _price(listed, writes, deletes + changes, records, changes * has_cdn)
