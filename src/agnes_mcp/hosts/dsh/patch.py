"""DSH's `cordis.patch.yml`: a list of operations, one of which inserts our row.

The file is edited as text, because no YAML writer keeps its comments and `!!js` tags. Every change is read back and
compared with what was meant. Where they differ, ValueError leaves the file alone.
"""

import json
import textwrap
from typing import Any, cast

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.hosts.launch import Launch
from agnes_mcp.messages import msg

PLAIN = "@deepseek-ai/dsh-mcp-client"
_ROW_ID = "mcp-agnes"


class PatchFile(Frozen):
    """An editor of DSH's patch file. The rows for our plugin and for DSH's plain MCP client differ only in `name`."""

    package: str

    def with_entry(self, text: str, launch: Launch) -> str:
        if (found := _our_row(_operations(text))) and _child(_child(found[1], "config"), "command"):
            # Value by value, so that the row keeps its place, its comments and whatever the user added.
            text = _with_value(text, ("name",), self.package)
            text = _with_value(text, ("config", "command"), launch.command)
            text = _with_value(text, ("config", "args"), launch.args)
            for name, value in launch.env.items():
                text = _with_value(text, ("config", "env", name), value)
            return text

        text, operation = self.without_entry(text), _operation(self.package, launch)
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
        end = _end(doomed)
        changed = "\n".join(lines[: doomed.start_mark.line] + lines[end.line + bool(end.column) :])
        changed = _checked(changed, [_plain(node, without=doomed) for node in operations if node is not doomed])
        return changed if _root(changed) else f"{changed}[]\n"  # DSH wants a list, even an empty one

    def command_in(self, text: str) -> list[str] | None:
        config = _child(_row(text), "config")
        if not isinstance(command := _child(config, "command"), ScalarNode):
            return None
        args = _child(config, "args")
        return [str(word.value) for word in (command, *(args.value if isinstance(args, SequenceNode) else ()))]

    @staticmethod
    def package_in(text: str) -> str | None:
        return str(name.value) if (name := _child(_row(text), "name")) else None


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON is YAML, and needs no thought about quoting


def _operation(package: str, launch: Launch) -> str:
    return textwrap.dedent(f"""\
        - insert:
            - id: {_ROW_ID}
              name: {_quoted(package)}
              config:
                serverName: agnes
                transport: stdio
                command: {_quoted(launch.command)}
                args: {_quoted(launch.args)}
        """) + (f"        env: {_quoted(launch.env)}\n" if launch.env else "")


def _root(text: str) -> Node | None:
    try:
        root: Node | None = yaml.compose(text, yaml.SafeLoader)  # nodes only: no tag is acted on
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(msg("hosts.not_yaml", line=mark.line + 1 if mark else "?")) from None
    return None if isinstance(root, ScalarNode) and not root.value else root


def _operations(text: str) -> list[Node]:
    if (root := _root(text)) and not isinstance(root, SequenceNode):
        raise ValueError(msg("hosts.no_list"))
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
                raise Refusal("hosts.other_row", row_id=_ROW_ID)
    return None


def _row(text: str) -> Node | None:
    return found[1] if (found := _our_row(_operations(text))) else None


def _with_value(text: str, keys: tuple[str, ...], value: Any) -> str:
    """Set one value in our row, adding whichever of its keys are missing."""
    table, depth = _row(text), 0
    while depth < len(keys) - 1 and (inner := _child(table, keys[depth])):
        table, depth = inner, depth + 1
    if not isinstance(table, MappingNode):
        raise ValueError(msg("hosts.odd_row", keys=keys[depth - 1], row_id=_ROW_ID))
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    written, others = _quoted(value), [pair for pair in table.value if pair[0].value != keys[depth]]
    wanted = _plain(yaml.compose(written, yaml.SafeLoader))

    if old := _child(table, keys[depth]):
        if _plain(old) == wanted:
            return text
        name = next(key for key, node in table.value if node is old)
        changed = f"{text[: name.end_mark.index]}: {written}{text[_end(old).index :]}"
    elif table.flow_style:
        at = table.start_mark.index + 1
        changed = f"{text[:at]}{keys[depth]}: {written}{', ' * bool(others)}{text[at:]}"
    else:
        first = table.value[0][0].start_mark
        changed = f"{text[: first.index]}{keys[depth]}: {written}\n{' ' * first.column}{text[first.index :]}"

    after = _row(changed)
    for key in keys[:depth]:
        after = _child(after, key)
    kept = all(_plain(_child(after, key.value)) == _plain(node) for key, node in others)
    if not kept or _plain(_child(after, keys[depth])) != wanted:
        raise ValueError(msg("hosts.unusual"))
    return changed


def _end(node: Node) -> yaml.Mark:
    """Return where a node's content ends. A block's own end mark lies after any comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return cast(yaml.Mark, node.end_mark)
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _plain(node: Node | None, without: Node | None = None) -> Any:
    if node is None or isinstance(node, ScalarNode):
        return node and (node.tag, node.value)
    children = [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    return node.tag, [_plain(child, without) for child in children if child is not without]


def _checked(text: str, meant: list[Any]) -> str:
    if list(map(_plain, _operations(text))) != meant:
        raise ValueError(msg("hosts.unusual"))
    return text
