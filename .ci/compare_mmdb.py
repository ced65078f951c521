"""Builds each MMDB file, and compares both ends of every network with MaxMind's own reader.

usage: compare_mmdb.py FILE...
"""

import subprocess
import sys
import tempfile

import maxminddb

import publisher


def expected(record):
    """A record of MaxMind's nested shape, as a location."""
    region, point = record.get("subdivisions", [{}])[0], record.get("location", {})
    network = record.get("traits", record)
    fields = {
        "country": record.get("country", record.get("registered_country", {})).get("iso_code"),
        "region": region.get("names", {}).get("en"),
        "region_code": region.get("iso_code"),
        "city": record.get("city", {}).get("names", {}).get("en"),
        "postal_code": record.get("postal", {}).get("code"),
        **{name: round(point[name], 4) for name in ("latitude", "longitude") if name in point},
        "timezone": point.get("time_zone"),
        "asn": network.get("autonomous_system_number"),
        "as_org": network.get("autonomous_system_organization"),
    }
    return {name: value for name, value in fields.items() if value is not None} or None


def compare(path, site):
    subprocess.run(["geopublish", "build", "--source", path, "--out", site], check=True)
    with maxminddb.open_database(path) as reader, publisher.Client(site) as client:
        networks = list(reader)
        for network, record in networks:
            for address in (network[0], network[-1]):
                if (found := client.lookup(address)) != expected(record):
                    sys.exit(f"{path}: {address} gives {found}, not {expected(record)}")
        for alias in ("2002:5102:458e::", "2001:0:5102:458e::"):  # 81.2.69.142, by 6to4 and Teredo
            if found := client.lookup(alias):
                sys.exit(f"{path}: the alias {alias} gives {found}; IPv4 should appear once")
    print(f"{path}: all {len(networks):,} networks agree")


for each in sys.argv[1:] or sys.exit(__doc__):
    with tempfile.TemporaryDirectory() as folder:
        compare(each, folder)
