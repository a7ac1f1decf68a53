"""Commands that set up a host, or move in from one."""

import sys

import click

from agnes_mcp.cli.common import one_line, say, service, words
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import msg, sentences

HOSTS = ("dsh", "claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini", "opencode")


@click.command()
@click.argument("name", metavar="HOST", type=click.Choice(HOSTS, case_sensitive=False))
@click.option("--print", "only_print", is_flag=True, help="Only show the entry.")
@click.option("--remove", is_flag=True, help="Take the entry out, and the skill unless another host uses it.")
@click.option("--plain", is_flag=True, help="For dsh: an ordinary MCP entry, without the plugin.")
def install(name: str, only_print: bool, remove: bool, plain: bool) -> None:
    """Add this server to an MCP host, with a skill that tells its model about the tools.

    HOST is dsh, claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode.
    """
    from agnes_mcp.hosts.install import UnsafeToChange, apply, known

    if plain and name != "dsh":
        raise Refusal("cli.plain")
    host = known()[name].plain() if plain else known()[name]
    after_pasting = msg("cli.then_plugin") if host.uses_plugin else None
    if only_print:
        say(sentences(msg("cli.entry_for", path=host.path), after_pasting))
        click.echo(host.snippet())
        return

    try:
        apply(host, say, remove=remove)
    except UnsafeToChange as refusal:
        if remove:
            raise Refusal(sentences(refusal.message, msg("cli.remove_by_hand"))) from None
        click.echo(host.snippet())
        raise Refusal(sentences(refusal.message, msg("cli.add_by_hand"), after_pasting)) from None
    if not remove:
        _advise_on_keys(in_dsh=host.uses_plugin)


def _advise_on_keys(*, in_dsh: bool) -> None:
    from agnes_mcp.service.setup.configure import describe

    try:
        found = [provider.key for provider in describe(service()).providers.values() if provider.key.source]
    except Refusal as refusal:
        say(refusal.message)
        return
    if not found and in_dsh:
        say("cli.next_key_in_dsh")
    elif not found:
        say("cli.next_key")
    elif all(key.locked for key in found):
        say("cli.hidden_key")


@click.command("import-dsh")
def import_dsh() -> None:
    """Import from the DSH image plugins.

    Brings over their settings, presets, keys and history. Their files are only read, nothing that is already set here
    is replaced, and repeating it is safe.
    """
    from agnes_mcp.config.home import dsh_home
    from agnes_mcp.hosts.dsh.importing import agnes_plugin, credentials, history, relay_plugin

    current, lines, failed = service(), 0, False
    current.settings()  # a broken config.toml stops everything, once
    for step in (agnes_plugin, relay_plugin, credentials, history):
        try:
            for line in step(current):
                click.echo(one_line(line))
                lines += 1
        except Refusal as refusal:
            say("cli.skipped", problem=refusal.message)
            failed = True
    if not lines and not failed:
        click.echo(words(msg("cli.nothing_new", folder=dsh_home())))
    sys.exit(failed)


COMMANDS = (install, import_dsh)
