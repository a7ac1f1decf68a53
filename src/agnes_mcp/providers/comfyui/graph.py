"""A workflow in ComfyUI's API format: nodes by their ids, whose inputs are values or links to other nodes."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg

Slot = tuple[str, str]  # a node's id, and the name of one of its inputs
_MOST_NODES = 2000
# The order in which a person would count the pictures that come in by these.
_FIRST_INPUTS = ("latent_image", "guider", "positive", "cond1", "conditioning")


class Link(Frozen):
    node: str
    output: int


class Node(Frozen):
    id: str
    kind: str
    title: str
    inputs: Mapping[str, Any]  # a link is a `Link`

    @property
    def label(self) -> Message:
        return msg("comfyui.node", id=self.id, title=(self.title or self.kind)[:60])

    def is_titled(self, title: str) -> bool:
        return self.title.strip().lower() == title


class Graph:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes

    @classmethod
    def parse(cls, text: str) -> "Graph":
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Refusal("comfyui.not_json", error=error) from None
        document = document if isinstance(document, dict) else {}
        if isinstance(document.get("nodes"), list):
            raise Refusal("comfyui.editors_format")
        if isinstance(document.get("prompt"), dict):  # a whole request, from a script
            document = document["prompt"]
        described = {name: each for name, each in document.items() if _is_a_node(each)}
        if not described or len(document) > _MOST_NODES:
            raise Refusal("comfyui.no_workflow", limit=_MOST_NODES)
        return cls({name: _node(name, each, document) for name, each in described.items()})

    def links_of(self, node: Node) -> list[tuple[str, Link]]:
        """Return the node's links that are in use: a switch that is set leads only one way."""
        links = [(name, value) for name, value in node.inputs.items() if isinstance(value, Link)]
        if "on_true" in node.inputs and isinstance(is_on := self.value_of(node, "switch"), bool):
            links = [(name, link) for name, link in links if name != ("on_false" if is_on else "on_true")]
        return sorted(links, key=lambda each: _rank(each[0]))

    def value_of(self, node: Node, name: str) -> object:
        """Return an input's value, even through a node that only holds it, or None if it is computed in the run."""
        value = node.inputs.get(name)
        if isinstance(value, Link):
            held = self.nodes[value.node].inputs
            value = next(iter(held.values())) if len(held) == 1 else None
        return None if isinstance(value, Link) else value

    def behind(self, node: Node) -> list[Node]:
        """Return the node and all the nodes that it depends on, depth first."""
        found: dict[str, Node] = {}
        stack = [node]
        while stack:
            if (current := stack.pop()).id not in found:
                found[current.id] = current
                stack += [self.nodes[link.node] for _, link in reversed(self.links_of(current))]
        return list(found.values())

    def consumers(self, node_id: str) -> Iterator[tuple[Node, str, Link]]:
        for node in self.nodes.values():
            for name, value in node.inputs.items():
                if isinstance(value, Link) and value.node == node_id:
                    yield node, name, value

    def as_json(self, last: str) -> dict[str, Any]:
        """Return as JSON only the node `last` and what it needs, so that no other branch takes the GPU's time."""
        found: dict[str, Any] = {}
        stack = [last]
        while stack:
            if (node := self.nodes[stack.pop()]).id not in found:
                inputs = {name: [v.node, v.output] if isinstance(v, Link) else v for name, v in node.inputs.items()}
                found[node.id] = {"class_type": node.kind, "inputs": inputs, "_meta": {"title": node.title}}
                stack += [value.node for value in node.inputs.values() if isinstance(value, Link)]
        return found


def _is_a_node(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("inputs"), dict)


def _node(name: str, described: Mapping[str, Any], document: Mapping[str, Any]) -> Node:
    meta = described.get("_meta")
    title = str(meta.get("title") or "") if isinstance(meta, dict) else ""
    inputs = dict(described["inputs"])
    for key, value in inputs.items():
        if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], int):
            if not _is_a_node(document.get(value[0])):
                raise Refusal("comfyui.loose_link", id=name, other=value[0][:60])
            inputs[key] = Link(*value)
    if not described.get("class_type"):  # as the editor exports a node that is not installed
        raise Refusal("comfyui.unknown_node", id=name)
    return Node(name, str(described["class_type"]), title, inputs)


def _rank(name: str) -> tuple[int, str]:
    place = _FIRST_INPUTS.index(name) if name in _FIRST_INPUTS else len(_FIRST_INPUTS)
    return place, re.sub(r"\d+", lambda number: number[0].zfill(4), name)
