"""Limits on input, set well above the largest databases that vendors ship."""

MAX_ROWS = 50_000_000  # in one file
MAX_BYTES = 8 << 30  # of one source, downloaded or unpacked
MAX_LINE = 64 << 10  # characters
MAX_MEMBERS = 1000  # files in one archive or folder
# Range data packs about 10 to 1. Past the allowance, far more than that is not range data.
MAX_RATIO = 250
RATIO_ALLOWANCE = 64 << 20
