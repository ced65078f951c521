"""The design's rules in the plainest code: one address, or one prefix, at a time."""

import ipaddress
import json
import socket
from typing import NamedTuple

BITS = {4: 32, 6: 128}
DEEPEST = {4: 3, 6: 6}


class Row(NamedTuple):
    version: int
    first: int
    last: int
    location: dict | None


def text(version, number):
    return str((ipaddress.IPv4Address if version == 4 else ipaddress.IPv6Address)(number))


def answer(rows, version, number):
    """The narrowest range wins, and of equally wide ones the later line."""
    holding = [r for r in rows if r.version == version and r.first <= number <= r.last]
    return min(reversed(holding), key=lambda r: r.last - r.first).location if holding else None


def edges(rows):
    """Both ends of every range and of each family, with their neighbours."""
    found = {(version, end) for version, bits in BITS.items() for end in (0, 2**bits - 1)}
    for row in rows:
        near = (row.first - 1, row.first, row.last, row.last + 1)
        found |= {(row.version, number) for number in near if 0 <= number < 2 ** BITS[row.version]}
    return sorted(found)


def changes(rows, version):
    """Each address whose answer differs from that of the one before it, with that answer."""
    found = []
    for number in (number for each, number in edges(rows) if each == version):
        location = answer(rows, version, number)
        if not found or found[-1][1] != location:
            found.append((number, location))
    return found


def tree(rows, layout="packed", max_ranges=1024):
    """Every data file's path and bytes."""
    files = {}

    def visit(version, octets, table):
        free = BITS[version] - 8 * len(octets)
        first = int.from_bytes(bytes(octets)) << free
        opening = [location for start, location in table if start <= first][-1]
        inside = [(first, opening), *(e for e in table if first < e[0] < first + 2**free)]
        folds = layout == "compact" or (len(octets) > 1 and (layout, version) != ("keys", 4))
        fits = len(inside) <= (max_ranges if folds else 1) or len(octets) == DEEPEST[version]
        if octets and fits:
            files[path(version, octets)] = document(version, len(octets), inside)
        else:
            for octet in range(256):
                visit(version, [*octets, octet], inside)

    for version in BITS:
        visit(version, [], changes(rows, version))
    return files


def path(version, octets):
    if version == 4:
        return "/".join(map(str, octets)) + ".json"
    return "v6/" + "/".join(f"{octet:02x}" for octet in octets) + ".json"


def document(version, depth, inside):
    content = {"prefix": f"{text(version, inside[0][0])}/{8 * depth}"}
    if len(inside) == 1:
        content["location"] = inside[0][1]
    else:
        used = []
        for _, location in inside:
            used += [] if location in used else [location]
        content["ranges"] = [[text(version, start), used.index(each)] for start, each in inside]
        content["locations"] = used
    return json.dumps(content, separators=(",", ":"), ensure_ascii=False).encode()


def lookup(site, written):
    """Reads a site folder, and demands exactly one file on the address's path."""
    address = ipaddress.ip_address(written)
    address = getattr(address, "ipv4_mapped", None) or address
    depths = range(1, DEEPEST[address.version] + 1)
    paths = [site / "ip" / path(address.version, address.packed[:depth]) for depth in depths]
    [found] = [each for each in paths if each.exists()]
    content = json.loads(found.read_bytes())
    if "location" in content:
        return content["location"]
    picks = [pick for start, pick in content["ranges"] if ipaddress.ip_address(start) <= address]
    return content["locations"][picks[-1]]


def ends(files):
    """The first and last address of each range of each data file, with the file's answer."""
    for body in files.values():
        content = json.loads(body)
        opening, bits = content["prefix"].split("/")
        family, width = (socket.AF_INET6, 16) if ":" in opening else (socket.AF_INET, 4)
        entries = content.get("ranges", [[opening, 0]])
        locations = content.get("locations", [content.get("location")])
        starts = [int.from_bytes(socket.inet_pton(family, start)) for start, _ in entries]
        beyond = [*starts[1:], starts[0] + 2 ** (8 * width - int(bits))]
        for (start, pick), following in zip(entries, beyond, strict=True):
            yield start, locations[pick]
            yield socket.inet_ntop(family, (following - 1).to_bytes(width)), locations[pick]
