"""Commands that set up a host, or move in from one."""

import sys

import click

from agnes_mcp.cli.common import one_line, say, service
from agnes_mcp.errors import Refusal

HOSTS = ("dsh", "claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini", "opencode")


@click.command()
@click.argument("name", metavar="HOST", type=click.Choice(HOSTS, case_sensitive=False))
@click.option("--print", "only_print", is_flag=True, help="Only show the entry.")
@click.option("--remove", is_flag=True, help="Take the entry out.")
def install(name: str, only_print: bool, remove: bool) -> None:
    """Add this server to an MCP host.

    HOST is dsh, claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode.
    """
    from agnes_mcp.hosts.install import apply, known

    host = known()[name]
    if only_print:
        say(f"For {host.path}:")
        click.echo(host.snippet())
        return
    try:
        outcome = apply(host, remove=remove)
    except Refusal as refusal:
        by_hand = "Take the agnes entry out yourself." if remove else "Add the entry above yourself."
        click.echo("" if remove else host.snippet())
        raise Refusal(f"{refusal} {by_hand}") from None

    if not outcome.changed:
        say(f"{host.path} {'has no agnes entry' if remove else 'already has this entry'}; nothing was changed.")
    else:
        say(f"{'Removed agnes from' if remove else 'Added agnes to'} {host.path}. Restart {name} to load the change.")
    if outcome.backup:
        say(f"The previous file is kept as {outcome.backup}.")
    if not remove:
        _advise_on_keys()


def _advise_on_keys() -> None:
    from agnes_mcp.service.setup import describe

    try:
        found = [
            provider["key"] for provider in describe(service())["providers"].values() if "source" in provider["key"]
        ]
    except Refusal as refusal:
        say(str(refusal))
        return
    if not found:
        say("Next, add a key: run `agnes-mcp key set`, or `agnes-mcp console`.")
    elif all(key["locked"] for key in found):
        say("Your key is in an environment variable, which most hosts hide from servers. Run `agnes-mcp key set`.")


@click.command("import-dsh")
def import_dsh() -> None:
    """Import from the DSH image plugins.

    Brings over their settings, presets, keys and history. Their files are only read, nothing that is already set here
    is replaced, and repeating it is safe.
    """
    from agnes_mcp.config.home import dsh_home
    from agnes_mcp.hosts import dsh_history, dsh_settings

    current, lines, failed = service(), 0, False
    current.settings()  # a broken config.toml stops everything, once
    for step in (dsh_settings.agnes_plugin, dsh_settings.relay_plugin, dsh_settings.credentials, dsh_history.history):
        try:
            for line in step(current):
                click.echo(one_line(line))
                lines += 1
        except Refusal as refusal:
            say(f"Skipped: {refusal}")
            failed = True
    if not lines and not failed:
        click.echo(f"Nothing new to import from {dsh_home()}.")
    sys.exit(failed)


COMMANDS = (install, import_dsh)
