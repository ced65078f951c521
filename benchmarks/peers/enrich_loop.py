"""Adds a country to each row of a CSV log with maxminddb's C reader. Arguments: MMDB LOG OUT."""

import csv
import sys

import maxminddb

database, log, out = sys.argv[1:]
with (
    maxminddb.open_database(database, maxminddb.MODE_MMAP_EXT) as reader,
    open(log, newline="") as source,
    open(out, "w", newline="") as copy,
):
    rows, writer = csv.reader(source), csv.writer(copy, lineterminator="\n")
    writer.writerow([*next(rows), "country"])
    for row in rows:
        record = reader.get(row[0])
        row.append(record["country_code"] if record else "")
        writer.writerow(row)
