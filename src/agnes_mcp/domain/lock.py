"""What a list's lock remembers of one row. Paths are relative to the list's folder."""

from collections.abc import Mapping

from agnes_mcp.frozen import Frozen

# The lock stores these two values instead of a digest.
OUTDATED = "outdated"  # a person's version of a file that should have been made again
NO_PICTURE = "no picture"


class Asked(Frozen):
    arguments: Mapping[str, str]  # each argument's hash, by name; a command-line option's name starts with `--`
    inputs: Mapping[str, str]  # the digest of each file that the row read
    is_placeholder: bool = False


class Locked(Frozen):
    asked: Asked
    files: Mapping[str, str]  # the digest of each file, as it was written
    picture: str | None = None  # the digest of the files' original, if the row bought one
    is_adopted: bool = False  # its file was there already, so it may not be what was asked
