"""Range databases, as vendors ship them and as users type them, read into range tables."""
