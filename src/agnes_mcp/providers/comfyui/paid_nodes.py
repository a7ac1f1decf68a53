"""The nodes that cost money: ComfyUI's own API nodes, and custom nodes that take some service's key."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from agnes_mcp.domain import Connection, Dialogue
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.comfyui.graph import Graph, Node
from agnes_mcp.providers.wire_format import get

_KEY_NAME = r"(?:api|access|secret)[ _-]?key|(?:api|auth|access|bearer)[ _-]?token|secret|password|authorization"
_NAMES_A_KEY = re.compile(rf"(?i)(?:{_KEY_NAME})(?:[ _-]?(?:\d+|id|override))?$|密钥|令牌")
# A plain `key` or `token` may be a field of a table, or a word of a prompt, so its value has to look like a key too.
_MAY_NAME_A_KEY = re.compile(r"(?i)(key|token|auth)$")
_LOOKS_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[!-~]{20,}")
# A key may also stand in other text: in headers, JSON or an address, or by itself with a well-known prefix.
_KEY_IN_TEXT = re.compile(
    rf"""(?:(?i:{_KEY_NAME}|[?&](?:key|token))["']?\s*[:=]\s*["']?|Bearer |(?<![\w-])(?=sk-|AIza|r8_|xai-))"""
    r"((?=[\w.~+/=:-]{0,200}\d)[\w.~+/=:-]{20,})",
    re.ASCII,
)
_SHORTEST_KEY = 8  # hiding a shorter text would garble the words of an error


def keys_in(graph: Graph, node: Node) -> list[str]:
    """Return the keys that a node is given, whether typed into it or into a text node before it."""
    found = []
    for name in node.inputs:
        value = graph.value_of(node, name)
        text = value.strip() if isinstance(value, str) else ""
        is_a_key = _NAMES_A_KEY.search(name) or (_MAY_NAME_A_KEY.search(name) and _LOOKS_LIKE_A_KEY.fullmatch(text))
        found += [text] if is_a_key and len(text) >= _SHORTEST_KEY else []
        found += _KEY_IN_TEXT.findall(text)
    return found


def with_a_key(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """Return the nodes that use a key. A blank key input counts: the key then comes from a file or the environment."""
    return [node for node in nodes if keys_in(graph, node) or any(map(_NAMES_A_KEY.search, node.inputs))]


def objection(nodes: Iterable[Node], connection: Connection) -> Dialogue[Message | None]:
    """Return why a workflow is refused if it has API nodes. Only the server knows which nodes those are."""
    found = []
    for kind, node in {node.kind: node for node in nodes}.items():
        reply = yield get(connection, f"/object_info/{quote(kind, safe='')}")
        answer = next(documents(reply.body), None)
        if isinstance(answer, dict) and isinstance(about := answer.get(kind), dict) and about.get("api_node"):
            found.append(node.label)
    return msg("comfyui.api_nodes", nodes=found[:8]) if found else None
