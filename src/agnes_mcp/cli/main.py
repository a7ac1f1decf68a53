"""The entry point, and the list of commands."""

import io
import re
import sys
from collections.abc import Iterable
from typing import Any

import click
from click.exceptions import NoArgsIsHelpError

from agnes_mcp.cli import history, hosts, images, lists, serving, settings, spending
from agnes_mcp.cli.common import print_json, reader, say
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, wordings_in


class _Help(click.HelpFormatter):
    """A formatter that looks up each command's English help in help.toml for a reader of Chinese."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._translations = wordings_in("help") if reader().language == "zh" else {}

    def _translated(self, text: str) -> str:
        return str(self._translations.get(" ".join(text.split()), text))

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, f"{self._translated('Usage:')} ")

    def write_heading(self, heading: str) -> None:
        super().write_heading(self._translated(heading))

    def write_text(self, text: str) -> None:
        super().write_text("\n\n".join(map(self._translated, text.split("\n\n"))))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        # Click adds an option's range or default after two spaces.
        split = [(name, *text.partition("  [")) for name, text in rows]
        super().write_dl(
            [(name, self._translated(text) + "".join(rest)) for name, text, *rest in split], col_max, col_spacing
        )


class _Context(click.Context):
    formatter_class = _Help


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            if ctx.meta.get("json"):
                print_json({"error": refusal.message})
            say("cli.error", problem=refusal.message)
            ctx.exit(1)
        except click.Abort:
            say("cli.aborted")
            ctx.exit(1)
        except click.UsageError as error:
            if ctx.meta.get("json") or "--json" in sys.argv[1:]:
                print_json({"error": _misuse(error)})
            if reader().language == "en" or isinstance(error, NoArgsIsHelpError):
                raise
            command = (error.ctx or ctx).command_path
            say("cli.usage", problem=_misuse(error), command=command)
            ctx.exit(2)


def _misuse(error: click.UsageError) -> Message:
    if isinstance(error, click.NoSuchOption):
        return msg("cli.no_option", name=error.option_name, hint=None)
    if isinstance(error, click.MissingParameter) and error.param:
        return msg("cli.missing", name=error.param.human_readable_name)
    if isinstance(error, click.BadOptionUsage):
        return msg("cli.option_misused", name=error.option_name)
    if isinstance(error, click.BadParameter) and error.param:
        return msg("cli.bad_value", name=error.param.get_error_hint(error.ctx))
    # Click has no class for these two.
    if extra := re.match(r"Got unexpected extra arguments? (.*)", error.message):
        return msg("cli.extra", words=extra[1])
    if unknown := re.match(r"No such command ('.*?')", error.message):
        return msg("cli.no_command", name=unknown[1])
    return msg("cli.misuse", why=error.format_message())


def _with_our_help(command: click.Command) -> None:
    command.context_class = _Context
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_our_help(inner)


@click.group(
    "agnes-mcp",
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        command for part in (serving, images, lists, history, spending, settings, hosts) for command in part.COMMANDS
    ],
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


_with_our_help(root)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would encode a pipe in a code page that lacks most scripts
            stream.reconfigure(encoding="utf-8", errors="replace")
    # On Windows click would expand * and ~ inside prompts.
    root(prog_name="agnes-mcp", windows_expand_args=False)
