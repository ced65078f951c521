import ipaddress
import random

import polars as pl

from publisher.ranges import dotted


def naive(text):
    try:
        return int(ipaddress.IPv4Address(text))
    except ValueError:
        return None


def test_it_takes_what_the_standard_library_takes():
    rng, texts = random.Random(1), ["", "0.0.0.0", "255.255.255.255", "1.2.3", "1.2.3.4."]
    for _ in range(20_000):
        text = list(".".join(str(rng.randrange(rng.choice([10, 270]))) for _ in range(4)))
        for _ in range(rng.randrange(3)):  # letters among these share their low bits with digits
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randrange(2)] = rng.choice(["", *"0129.. \n\0+-:QqrNn\u0661"])
        texts.append("".join(text))
    addresses, valid = dotted.parse(pl.Series(texts))
    found = [int(address) if ok else None for address, ok in zip(addresses, valid, strict=True)]
    assert found == list(map(naive, texts))
    assert 0.2 < valid.mean() < 0.8


def test_no_text_and_nulls():
    assert dotted.parse(pl.Series([], dtype=pl.String))[1].tolist() == []
    assert dotted.parse(pl.Series([None, "0.0.0.1", None]))[1].tolist() == [False, True, False]
