"""Saved defaults and presets. They live apart from `config.toml` because tools may change them."""

from contextlib import AbstractContextManager

from pydantic import BaseModel, Field

from agnes_mcp.config import documents
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Format, Reference
from agnes_mcp.errors import NotFound, quoted
from agnes_mcp.messages import msg


class Choices(BaseModel, frozen=True, extra="forbid", defer_build=True):
    provider: str | None = None
    models: dict[str, str] = {}  # by provider, so that a model is never sent to another
    size: str | None = None
    ratio: str | None = None
    quality: str | None = None
    format: Format | None = None
    background: str | None = None
    template: str | None = None
    images: tuple[Reference, ...] = ()


class Saved(documents.Document):
    defaults: Choices = Field(default_factory=Choices)
    presets: dict[str, Choices] = {}

    def name_like(self, name: str) -> str | None:
        return next((known for known in self.presets if known.casefold() == name.casefold()), None)

    def preset(self, name: str) -> Choices:
        if not (known := self.name_like(name)):
            others = msg("settings.presets", names=list(self.presets))
            none = msg("advice.save_preset")
            raise NotFound("settings.no_preset", name=quoted(name), advice=others if self.presets else none)
        return self.presets[known]

    def copies(self) -> set[str]:
        """Return the file names of the presets' style references."""
        return {image.name for preset in self.presets.values() for image in preset.images}


def load(home: Home) -> Saved:
    return documents.read(home.presets, Saved)


def changing(home: Home) -> AbstractContextManager[Saved]:
    return documents.changing(home.presets, Saved, home.config_lock)
