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
@click.option("--plain", is_flag=True, help="For dsh: an ordinary MCP entry, without the plugin.")
def install(name: str, only_print: bool, remove: bool, plain: bool) -> None:
    """Add this server to an MCP host.

    HOST is dsh, claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode.
    """
    from agnes_mcp.hosts.dsh import package
    from agnes_mcp.hosts.install import UnsafeToChange, apply, known
    from agnes_mcp.server.catalog import tools_as_json

    if plain and name != "dsh":
        raise click.UsageError("--plain is only for dsh.")
    host = known()[name].plain() if plain else known()[name]
    later = " Once it is there, `agnes-mcp install dsh` turns it into the plugin." * host.uses_plugin
    if only_print:
        say(f"This entry is for {host.path}.{later}")
        click.echo(host.snippet())
        return
    try:
        outcome = apply(host, tools_as_json(), remove=remove)
    except UnsafeToChange as refusal:
        by_hand = "Take the agnes entry out yourself." if remove else f"Add the entry above yourself.{later}"
        click.echo("" if remove else host.snippet())
        raise Refusal(f"{refusal} {by_hand}") from None

    if outcome.plugin_changed:
        say(f"{'Put the plugin in' if package.is_present() else 'Removed'} {package.folder()}.")
    if outcome.entry_changed:
        say(f"{'Removed agnes from' if remove else 'Set up agnes in'} {host.path}.")
    if outcome.backup:
        say(f"The previous file is kept as {outcome.backup}.")
    if outcome.plugin_changed and not package.is_present():
        say("If DSH is running, restart it now: its page will not load again until you do.")
    elif outcome.entry_changed or outcome.plugin_changed:
        say(f"Restart {name} to load the change.")
    else:
        say(f"{host.path} {'has no agnes entry' if remove else 'already has this entry'}; nothing was changed.")
    if not remove:
        _advise_on_keys("open Agnes Image in DSH's settings" if host.uses_plugin else "`agnes-mcp console`")


def _advise_on_keys(console: str) -> None:
    from agnes_mcp.service.setup import describe

    try:
        found = [
            provider["key"] for provider in describe(service())["providers"].values() if "source" in provider["key"]
        ]
    except Refusal as refusal:
        say(str(refusal))
        return
    if not found:
        say(f"Next, add a key: run `agnes-mcp key set`, or {console}.")
    elif all(key["locked"] for key in found):
        say("Your key is in an environment variable, which most hosts hide from servers. Run `agnes-mcp key set`.")


@click.command("import-dsh")
def import_dsh() -> None:
    """Import from the DSH image plugins.

    Brings over their settings, presets, keys and history. Their files are only read, nothing that is already set here
    is replaced, and repeating it is safe.
    """
    from agnes_mcp.config.home import dsh_home
    from agnes_mcp.hosts.dsh.import_history import history
    from agnes_mcp.hosts.dsh.import_settings import agnes_plugin, credentials, relay_plugin

    current, lines, failed = service(), 0, False
    current.settings()  # a broken config.toml stops everything, once
    for step in (agnes_plugin, relay_plugin, credentials, history):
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
