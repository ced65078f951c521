"""The `geopublish` command. Each command does its own heavy imports, so the rest start fast."""

import signal
from typing import Any

import click

from publisher.cli import (
    build,
    diff,
    enrich,
    export,
    init,
    lookup,
    releases,
    serve,
    stack,
    sync,
    verify,
)
from publisher.errors import GeopublishError


class _Main(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where failures become a message and an exit status."""
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except GeopublishError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            problem = error.strerror or error
            raise click.ClickException(f"{place}{problem}; mend that, and run it again") from None
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=_Main,
    commands=[
        init.init,
        build.build,
        lookup.lookup,
        serve.serve,
        verify.verify,
        sync.sync,
        releases.releases,
        releases.rollback,
        diff.diff,
        stack.stack,
        export.export,
        enrich.enrich,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="geopublish")
@click.option("--config", metavar="FILE", help="Settings for the command that follows.")
def main(config: str | None) -> None:
    """Publish an IP-range database as a static tree of small JSON files.

    \b
    Example:
      geopublish build
      geopublish lookup 8.8.8.8
      geopublish serve
    """
