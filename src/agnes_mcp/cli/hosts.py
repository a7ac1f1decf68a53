"""Commands that set up a host, or move in from one."""

import sys
from typing import TYPE_CHECKING

import click

from agnes_mcp.cli.common import one_line, say, service, words
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, sentences

if TYPE_CHECKING:
    from agnes_mcp.hosts.install import Applied, Host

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
    from agnes_mcp.hosts.dsh import package
    from agnes_mcp.hosts.install import known

    if plain and name != "dsh":
        raise Refusal("cli.plain")
    host = known()[name].plain() if plain else known()[name]
    if only_print:
        say(sentences(msg("cli.entry_for", path=host.path), _after_pasting(host)))
        click.echo(host.snippet())
        return

    outcome = _change_entry(host, remove=remove)
    try:
        skill_changed = _remove_skill(host) if remove else _install_skill(host)
    except Refusal as refusal:
        raise Refusal("cli.skill_failed", problem=refusal.message) from None
    if name == "dsh" and (plain or remove):
        for profile in package.added_to_profiles():
            say("cli.added_plugin_stays", profile=profile)
    say(_last_word(host, outcome, skill_changed=skill_changed, remove=remove))
    if not remove:
        _advise_on_keys(in_dsh=host.uses_plugin)


def _change_entry(host: "Host", *, remove: bool) -> "Applied":
    from agnes_mcp.hosts.dsh import package
    from agnes_mcp.hosts.install import UnsafeToChange, apply

    try:
        outcome = apply(host, remove=remove)
    except UnsafeToChange as refusal:
        if remove:
            raise Refusal(sentences(refusal.message, msg("cli.remove_by_hand"))) from None
        click.echo(host.snippet())
        raise Refusal(sentences(refusal.message, msg("cli.add_by_hand"), _after_pasting(host))) from None

    if outcome.plugin_changed and package.is_present():
        say("cli.plugin_installed", folder=package.folder())
    elif outcome.plugin_changed:
        say("cli.removed_folder", folder=package.folder())
    if outcome.entry_changed:
        say(msg("cli.entry_removed", path=host.path) if remove else msg("cli.entry_added", path=host.path))
    if outcome.backup:
        say("cli.backup", path=outcome.backup)
    return outcome


def _after_pasting(host: "Host") -> Message | None:
    return msg("cli.then_plugin") if host.uses_plugin else None


def _last_word(host: "Host", outcome: "Applied", *, skill_changed: bool, remove: bool) -> Message:
    from agnes_mcp.hosts.dsh import package

    if outcome.plugin_changed and not package.is_present():
        return msg("cli.restart_now")
    if outcome.entry_changed or outcome.plugin_changed or skill_changed:
        return msg("cli.restart", name=host.name)
    return msg("cli.no_entry", path=host.path) if remove else msg("cli.has_entry", path=host.path)


def _install_skill(host: "Host") -> bool:
    """Whether it had to be written."""
    from agnes_mcp.hosts.skill import SkillCopy

    if not host.skills:
        return False
    skill = SkillCopy(host.skills)
    found = skill.install((host.name, host.path))
    if found == "edited":
        say("cli.skill_edited", path=skill.path)
    elif found != "current":
        say("cli.skill_installed", folder=skill.folder)
    return found in ("absent", "outdated")


def _remove_skill(host: "Host") -> bool:
    """Whether it was removed."""
    from agnes_mcp.hosts.install import remove_skill
    from agnes_mcp.hosts.skill import SkillCopy

    if not host.skills:
        return False
    skill = SkillCopy(host.skills)
    found = remove_skill(skill)
    if found == "edited":
        say("cli.skill_edited", path=skill.path)
    elif found in ("current", "outdated"):
        say("cli.removed_folder", folder=skill.folder)
    return found in ("current", "outdated")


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
