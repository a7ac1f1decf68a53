"""Commands that keep running: the MCP server and the console."""

import secrets
import threading
from contextlib import closing
from typing import TYPE_CHECKING

import click

from agnes_mcp import start
from agnes_mcp.cli.common import say
from agnes_mcp.errors import Refusal

if TYPE_CHECKING:
    from agnes_mcp.service.context import Service


@click.command()
@click.option("--http", is_flag=True, help="Serve Streamable HTTP at /mcp instead of stdio.")
@click.option("--host", default="127.0.0.1", help="With --http: where to listen; 127.0.0.1 by default.")
@click.option("--port", type=click.IntRange(0, 65535), default=8766, help="With --http: 8766 by default; 0 picks one.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="With --http: another name of this machine.")
# Its value may be missing: an editor with no folder open can fill in nothing at all.
@click.option("--workspace", metavar="DIR", is_flag=False, flag_value="", help="The project folder.")
def serve(http: bool, host: str, port: int, names: tuple[str, ...], workspace: str | None) -> None:
    """Run the MCP server.

    Over HTTP, clients need a bearer token: AGNES_MCP_TOKEN, or else one that is made and printed.
    """
    if http:
        return _serve_http(host, port, names, workspace)

    import anyio

    from agnes_mcp.cli.chat import read_line
    from agnes_mcp.server import plugin
    from agnes_mcp.server.app import ImageServer

    server = ImageServer(workspace=workspace)
    plugin.add_requests(server, read_line, _start_framed_console)
    start.collect_as_usual()
    return anyio.run(server.serve_stdio)


def _start_framed_console(service: "Service") -> dict[str, str]:
    """Start the console in this process, for the DSH plugin to pass requests on to. Return its URL and token."""
    from agnes_mcp.console.app import application
    from agnes_mcp.net import gate

    token, listener = secrets.token_urlsafe(24), gate.listen("127.0.0.1", 0)
    app = application(token, service, framed=True)
    threading.Thread(target=gate.serve, args=(app, listener), daemon=True).start()
    return {"url": gate.address_of(listener), "token": token}


def _serve_http(host: str, port: int, names: tuple[str, ...], workspace: str | None) -> None:
    from agnes_mcp.config.home import variable
    from agnes_mcp.net import gate
    from agnes_mcp.server.http import application

    chosen = variable("AGNES_MCP_TOKEN")
    token, listener = chosen or secrets.token_urlsafe(24), gate.listen(host, port)
    click.echo(f"{gate.address_of(listener)}/mcp")
    if not chosen:
        click.echo(f"Authorization: Bearer {token}")
    start.collect_as_usual()
    gate.serve(application(host, token, names, workspace), listener)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="8765 if that is free; 0 picks a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def console(port: int | None, no_browser: bool) -> None:
    """Open the web console: create, browse, and enter keys."""
    import webbrowser

    from agnes_mcp.console.app import application
    from agnes_mcp.net import gate
    from agnes_mcp.service.context import CONSOLE, Service

    try:
        listener = gate.listen("127.0.0.1", 8765 if port is None else port)
    except Refusal:
        if port is not None:
            raise
        listener = gate.listen("127.0.0.1", 0)
    token = secrets.token_urlsafe(24)
    address = f"{gate.address_of(listener)}/?token={token}"
    click.echo(address)
    say("cli.console")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    start.collect_as_usual()
    with closing(Service(CONSOLE)) as service:
        gate.serve(application(token, service), listener)


COMMANDS = (serve, console)
