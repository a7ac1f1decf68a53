"""What a list's lock remembers of one row. Files go by their paths from the list's folder."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Asked:
    arguments: Mapping[str, str]  # a hash of each, by its name; one that was the command's option starts with `--`
    inputs: Mapping[str, str]  # the digest of each file that it read
    is_placeholder: bool = False


@dataclass(frozen=True)
class Locked:
    asked: Asked
    files: Mapping[str, str]  # the digest of each, as it was written
