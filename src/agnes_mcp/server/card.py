"""The MCP App that shows pictures inside the chat."""

from importlib import resources
from string import Template

import mcp.types as types
from mcp.server.apps import APP_MIME_TYPE

from agnes_mcp.server.catalog import CARD_URI

_META = {"ui": {"csp": {"resourceDomains": ["data:"]}, "prefersBorder": False}}


def listing() -> types.Resource:
    return types.Resource(uri=CARD_URI, name="card", title="Picture card", mime_type=APP_MIME_TYPE, _meta=_META)


def contents() -> types.TextResourceContents:
    """One document, because a host's sandbox loads nothing else."""
    folder = resources.files(__package__) / "view"
    page, style, script, words = (
        (folder / name).read_text("utf-8") for name in ("card.html", "card.css", "card.js", "words.json")
    )
    text = Template(page).substitute(style=style, script=script, words=words)
    return types.TextResourceContents(uri=CARD_URI, text=text, mime_type=APP_MIME_TYPE, _meta=_META)
