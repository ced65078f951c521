"""`python -m publisher` is the `geopublish` command."""

from publisher.cli import main

main(prog_name="geopublish")
