"""Visits every network of the given MMDB files with maxminddb's C reader, and does no more."""

import sys

import maxminddb

for path in sys.argv[1:]:
    with maxminddb.open_database(path, maxminddb.MODE_MMAP_EXT) as reader:
        print(sum(1 for _ in reader))
