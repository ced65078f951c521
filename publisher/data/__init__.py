"""The bundled country data, its notice, and the script that refreshes it."""
