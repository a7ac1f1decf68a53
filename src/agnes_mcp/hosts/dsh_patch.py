"""DSH's `cordis.patch.yml`: a list of operations, one of which inserts our row.

The file is edited as text, because no YAML writer keeps its comments and `!!js` tags. Every change is read back and
compared with what was meant. Where they differ, ValueError leaves the file alone.
"""

import json
import textwrap
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from agnes_mcp.hosts.launch import Launch

_ROW_ID = "mcp-agnes"


class PatchFile:
    def with_entry(self, text: str, launch: Launch) -> str:
        operation = _operation(launch)
        if found := _our_row(_operations(text)):
            old, new = _child(found[1], "config"), _child(_rows(_operations(operation)[0])[0], "config")
            if _same(old, new, "args") and (not launch.env or _same(old, new, "env")):
                return text if _same(old, new, "command") else _with_command(text, old, launch.command)
            text = self.without_entry(text)

        root = _root(text)
        if isinstance(root, SequenceNode) and not root.value:  # the `[]` of a new file
            text, root = (text[: root.start_mark.index] + text[root.end_mark.index :]).rstrip(), None
        indent = " " * root.start_mark.column if root else ""
        changed = text + "\n" * (bool(text) and not text.endswith("\n")) + textwrap.indent(operation, indent)
        return _checked(changed, [*map(_plain, _operations(text)), *map(_plain, _operations(operation))])

    def without_entry(self, text: str) -> str:
        operations = _operations(text)
        if not (found := _our_row(operations)):
            return text
        operation, row = found
        doomed = operation if len(operation.value) == len(_rows(operation)) == 1 else row
        lines = text.split("\n")
        changed = "\n".join(lines[: doomed.start_mark.line] + lines[_last_line(doomed) + 1 :])
        changed = _checked(changed, [_plain(node, without=doomed) for node in operations if node is not doomed])
        return changed if _root(changed) else f"{changed}[]\n"  # DSH wants a list, even an empty one


def _operation(launch: Launch) -> str:
    def quoted(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON is YAML, and needs no thought about quoting

    return textwrap.dedent(f"""\
        - insert:
            - id: {_ROW_ID}
              name: '@deepseek-ai/dsh-mcp-client'
              config:
                serverName: agnes
                transport: stdio
                command: {quoted(launch.command)}
                args: {quoted(launch.args)}
        """) + (f"        env: {quoted(launch.env)}\n" if launch.env else "")


def _root(text: str) -> Node | None:
    try:
        root: Node | None = yaml.compose(text, yaml.SafeLoader)  # nodes only: no tag is acted on
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    return None if isinstance(root, ScalarNode) and not root.value else root


def _operations(text: str) -> list[Node]:
    if (root := _root(text)) and not isinstance(root, SequenceNode):
        raise ValueError("it is not a list of operations")
    return list(root.value) if root else []


def _child(node: Node | None, name: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _rows(operation: Node) -> list[Node]:
    return list(rows.value) if isinstance(rows := _child(operation, "insert"), SequenceNode) else []


def _our_row(operations: list[Node]) -> tuple[Node, Node] | None:
    for operation in operations:
        for row in _rows(operation):
            row_id, server = _child(row, "id"), _child(_child(row, "config"), "serverName")
            if row_id and row_id.value == _ROW_ID:
                return operation, row
            if server and server.value == "agnes":
                raise ValueError("another of its rows already has the serverName agnes")
    return None


def _same(old: Node | None, new: Node | None, name: str) -> bool:
    return bool(_plain(_child(old, name)) == _plain(_child(new, name)))


def _with_command(text: str, config: Node | None, command: str) -> str:
    """Only the command, so that whatever the user added to the row stays."""
    if not isinstance(node := _child(config, "command"), ScalarNode):
        raise ValueError(f"its row {_ROW_ID} has no plain command")
    changed = text[: node.start_mark.index] + json.dumps(command, ensure_ascii=False) + text[node.end_mark.index :]
    _operations(changed)
    return changed


def _last_line(node: Node) -> int:
    """A block's own end mark lies after any comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return int(node.end_mark.line - (node.end_mark.column == 0))
    return _last_line(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _plain(node: Node | None, without: Node | None = None) -> Any:
    if node is None or isinstance(node, ScalarNode):
        return node and (node.tag, node.value)
    children = [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    return node.tag, [_plain(child, without) for child in children if child is not without]


def _checked(text: str, meant: list[Any]) -> str:
    if list(map(_plain, _operations(text))) != meant:
        raise ValueError("its layout is unusual")
    return text
