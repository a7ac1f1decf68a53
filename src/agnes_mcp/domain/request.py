"""What a provider is asked for."""

import hashlib
import json
from dataclasses import field
from typing import Literal

from agnes_mcp.domain.geometry import Pixels
from agnes_mcp.frozen import Frozen

KeyColour = Literal["green", "magenta", "blue", "cyan"]  # a background's colour, to be cut away
KEY_COLOURS: dict[KeyColour, tuple[int, int, int]] = {
    "green": (0, 255, 0),
    "magenta": (255, 0, 255),
    "blue": (0, 0, 255),
    "cyan": (0, 255, 255),
}


class ModelSize(Frozen):
    """A size that a model takes: what is sent, and the pixels to expect. If it is empty, the model chooses."""

    size: str | None = None
    ratio: str | None = None
    pixels: Pixels | None = None
    wanted: str | None = field(default=None, compare=False)  # the call's own words, for explaining a refusal


class Reference(Frozen):
    """A picture of which the data folder keeps a copy. The copy's `name` is its digest and its format."""

    source: str = field(compare=False)  # what the caller called it
    name: str
    flat: str | None = None  # a copy without alpha, for a model that has none
    # Of a style, only the look is wanted. A leader is the first picture of a series, whose characters are wanted too.
    role: Literal["picture", "style", "leader"] = field(default="picture", compare=False)


def copies_of(*references: Reference | None) -> list[str]:
    present = [reference for reference in references if reference]
    return [reference.name for reference in present] + [reference.flat for reference in present if reference.flat]


class Request(Frozen, kw_only=True):
    provider: str
    model: str
    prompt: str
    model_size: ModelSize = ModelSize()
    quality: str | None = None
    background: str | None = None
    seed: int | None = None
    variant: int = 0  # tells apart the pictures of a call that asks for the same several times
    references: tuple[Reference, ...] = ()
    mask: Reference | None = None
    extending: bool = False
    frames: int = 0  # how many poses of one movement to draw side by side
    sheet_rows: tuple[int, ...] = ()  # how many pictures each row of a sheet has, as its prompt says
    in_a_series: bool = False
    places_of_words: tuple[str, ...] | None = None  # where layers will put words; empty if they name no place
    # What stands in for a transparent background or a mask, wherever the model or its route turns out to lack them.
    key_colour: KeyColour = "green"
    marked: Reference | None = None  # the first reference, with the mask's outline drawn on it

    @property
    def key(self) -> str:
        """Return a hash that is equal for requests which would buy the same picture."""
        decisive = {
            "provider": self.provider.lower(),
            "model": self.model,
            "prompt": self.prompt,
            "size": [self.model_size.size, self.model_size.ratio],
            "quality": self.quality,
            "background": self.background,
            "seed": self.seed,
            "variant": self.variant,
            "references": [reference.name for reference in self.references if reference.role != "leader"],
            "mask": self.mask.name if self.mask else None,
            "extending": self.extending,
        }
        decisive |= {name: value for name in ("frames", "in_a_series") if (value := getattr(self, name))}
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def copies(self) -> list[str]:
        return copies_of(*self.references, self.mask, self.marked)
