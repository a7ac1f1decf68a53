"""Commands for defaults, settings and keys, and for checking them."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from agnes_mcp.cli import images
from agnes_mcp.cli.common import given, json_option, print_json, print_table, say, service


@click.command()
@images.provider_option
@images.model_option
@images.size_option
@images.ratio_option
@images.quality_option
@images.format_option
@click.option("--preset", metavar="NAME", help="Save under this name instead of as the defaults.")
@click.option("--template", help="For a preset: style text around {prompt}, else appended.")
@click.option("--image", "images", multiple=True, metavar="IMAGE", help="For a preset: a style reference. Repeatable.")
@click.option("--reset", is_flag=True, help="Clear the defaults, or delete the preset, first.")
@json_option
def defaults(as_json: bool, **options: Any) -> None:
    """Show or change the defaults and presets."""
    from agnes_mcp.service.arguments import Defaults
    from agnes_mcp.service.defaults import change

    report = change(service(), Defaults.read(given(options)))
    if as_json:
        return print_json(report)
    sections = {"Defaults": report["defaults"]} | {
        f"Preset {name}": values for name, values in report["presets"].items()
    }
    for title, values in sections.items():
        click.echo(title if values else f"{title}: none saved")
        print_table([(name, _shown(value)) for name, value in values.items()], "  ")
    click.echo("Providers")
    states = {
        (True, True): "default",
        (True, False): "ready",
        (False, True): "default, no key",
        (False, False): "no key",
    }
    rows = [(p["name"], states[p["usable"], "default" in p], ", ".join(p["models"])) for p in report["providers"]]
    return print_table(rows, "  ")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def config(context: click.Context, /, as_json: bool) -> None:
    """Show or change the settings."""
    if not context.invoked_subcommand:
        from agnes_mcp.service.setup import describe

        (print_json if as_json else _print_settings)(describe(service()))


@config.command("set")
@click.argument("name")
@click.argument("value")
def set_setting(name: str, value: str) -> None:
    """Change a setting, such as output_dir or providers.myrelay.base_url."""
    from agnes_mcp.service import setup

    setup.change(current := service(), {name: value})
    say(f"Saved {name} in {current.home.settings}.")


@config.command("unset")
@click.argument("name")
def unset_setting(name: str) -> None:
    """Restore a setting's built-in value, or remove providers.NAME."""
    from agnes_mcp.service import setup

    setup.change(current := service(), {name: None})
    say(f"{name} is not set in {current.home.settings}.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def allow(folder: Path) -> None:
    """Let the tools read and write images in a folder."""
    from agnes_mcp.service import setup

    say(f"The tools may now use {setup.allow(service(), folder)}.")


@click.group()
def key() -> None:
    """Store or clear a provider's key."""


@key.command("set", context_settings={"allow_extra_args": True})
@click.argument("provider", default="agnes")
@click.pass_context
def set_key(context: click.Context, /, provider: str) -> None:
    """Store a key, typed at a prompt or piped in. PROVIDER is agnes by default."""
    from agnes_mcp.files.reading import decode_text
    from agnes_mcp.service import setup

    names = (current := service()).settings().providers
    if context.args or provider.lower() not in map(str.lower, names):  # it may be the key, so it is not repeated
        raise click.UsageError(
            f"Give only a provider's name ({', '.join(names)}). The key is asked for next, so that it stays out of "
            "your shell's history."
        )
    if sys.stdin.isatty():
        typed = click.prompt(f"Key for {provider} (not shown)", hide_input=True, err=True)
    else:
        typed = decode_text(sys.stdin.buffer.read(100_000), "Standard input")
    status = setup.store_key(current, provider, typed)
    say(
        f"Stored the key for {provider}. "
        + ("" if status["stored"] else "Another comes first, though. ")
        + _in_use(status)
    )


@key.command("clear")
@click.argument("provider", default="agnes")
def clear_key(provider: str) -> None:
    """Forget a stored key. PROVIDER is agnes by default."""
    from agnes_mcp.service import setup

    status = setup.clear_key(service(), provider)
    say(f"{'Cleared the' if status['cleared'] else 'There was no'} stored key for {provider}. {_in_use(status)}")


@click.command()
@click.option("--generate", is_flag=True, help="Also make one real image with the default provider.")
def doctor(generate: bool) -> None:
    """Check the set-up, and say how to fix what is wrong."""
    import anyio

    from agnes_mcp.hosts import install
    from agnes_mcp.server.catalog import tools_as_json
    from agnes_mcp.service import diagnosis, generation, setup

    _print_settings(setup.describe(current := service()))
    checks = [*anyio.run(diagnosis.examine, current), *install.examine(tools_as_json())]
    click.echo("Checks")
    for check in checks:
        mark = click.style("ok  ", fg="green") if check.ok else click.style("FAIL", fg="red")
        click.echo(
            f"  {mark}  {check.subject}: {check.detail}" + (f" ({', '.join(check.models)})" if check.models else "")
        )
    if generate:
        click.echo("One real image")
        images.finish(images.wait_for(lambda show: generation.generate(current, diagnosis.trial(None), show)), False)
    sys.exit(0 if all(check.ok for check in checks) else 1)


def _print_settings(described: dict[str, Any]) -> None:
    def rows(settings: dict[str, Any]) -> list[tuple[str, ...]]:
        return [
            (name, _shown(s["value"]), f"({s['source']})") for name, s in settings.items() if s["value"] is not None
        ]

    click.echo(f"Settings ({described['file']})")
    print_table(rows(described["settings"]), "  ")
    for name, provider in described["providers"].items():
        found = provider["key"]
        key_row = ("key", found.get("fingerprint", "none"), f"({found['source']})" if "source" in found else "")
        click.echo(f"Provider {name}")
        problems = [("problem", problem, "") for problem in found.get("problems", ())]
        print_table([key_row, *problems, *rows(provider["settings"])], "  ")


def _in_use(status: dict[str, Any]) -> str:
    return f"In use: {status['fingerprint']} from {status['source']}." if "source" in status else "It has no key now."


def _shown(value: Any) -> str:
    return (
        value
        if isinstance(value, str)
        else f"{value:g}"
        if isinstance(value, float)
        else json.dumps(value, ensure_ascii=False)
    )


COMMANDS = (defaults, config, allow, key, doctor)
