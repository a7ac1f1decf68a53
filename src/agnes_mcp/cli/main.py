"""The entry point, and the list of commands."""

import io
import sys
from typing import Any

import click

from agnes_mcp.cli import history, hosts, images, serving, settings
from agnes_mcp.errors import Refusal


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from None


@click.group(
    "agnes-mcp",
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[*serving.COMMANDS, *images.COMMANDS, *history.COMMANDS, *settings.COMMANDS, *hosts.COMMANDS],
)
@click.version_option(package_name="agnes-image-mcp")
@click.pass_context
def root(context: click.Context) -> None:
    """Make and edit images through Agnes AI and OpenAI-compatible relays.

    Started by an MCP host with no command, this is the stdio server.
    """
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty():
        click.echo(context.get_help())
    else:
        context.invoke(serving.serve)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would encode a pipe in a code page that lacks most scripts
            stream.reconfigure(encoding="utf-8", errors="replace")
    # On Windows click would expand * and ~ inside prompts.
    root(prog_name="agnes-mcp", windows_expand_args=False)
