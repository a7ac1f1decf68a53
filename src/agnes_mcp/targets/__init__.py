"""The sets of files that platforms ask for, as `targets.toml` describes them."""

import functools
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, fields, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

from agnes_mcp.frozen import Frozen


class TargetFile(Frozen, kw_only=True):
    out: str
    arguments: Mapping[str, Any]  # of an ordinary export
    icon: Mapping[str, Any] | None = None
    covered: Sequence[float] | None = None
    animated: Mapping[str, Any] | None = None
    or_suffix: str | None = None

    @property
    def is_numbered(self) -> bool:
        return "{index}" in self.out

    def for_an_animation(self) -> "TargetFile":
        changes = dict(self.animated or {})
        return replace(self, out=changes.pop("out", self.out), arguments={**self.arguments, **changes})


class Target(Frozen, kw_only=True):
    name: str
    takes: Literal["logo", "picture", "set"]
    checked: date
    sources: Sequence[str]
    files: Sequence[TargetFile]
    counts: Sequence[int] = ()
    count_range: Sequence[int] = ()
    companions: Mapping[str, str] = field(default_factory=dict)
    tags: str = ""


@functools.cache
def all_targets() -> dict[str, Target]:
    return read(Path(__file__).with_name("targets.toml").read_text("utf-8"))


def read(text: str) -> dict[str, Target]:
    targets = {}
    for name, table in tomllib.loads(text).items():
        scales = table.pop("scales", {})
        files = [file for row in table.pop("files") for file in _files_in(row, scales)]
        targets[name] = Target(name=name, files=files, **table)
    return targets


def _files_in(row: Mapping[str, Any], scales: Mapping[str, float]) -> Iterator[TargetFile]:
    own = {each.name: row[each.name] for each in fields(TargetFile) if each.name in row}
    file = TargetFile(arguments={name: value for name, value in row.items() if name not in own}, **own)
    if "{scale}" not in file.out:
        yield file
        return
    for name, scale in scales.items():
        size = "x".join(str(round(int(edge) * scale)) for edge in row["size"].split("x"))
        yield replace(file, out=file.out.replace("{scale}", name), arguments={**file.arguments, "size": size})
