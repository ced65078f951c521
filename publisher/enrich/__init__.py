"""Location columns added to a log, a batch of rows at a time."""
