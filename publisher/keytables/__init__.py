"""The range table collapsed by octet: key tables, and the prefixes that get a file. No I/O."""
