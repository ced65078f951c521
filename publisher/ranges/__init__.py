"""Addresses, locations and the range table, with the arithmetic on them. No I/O."""
