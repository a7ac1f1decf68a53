"""File names that the product chooses. They must be valid on every system, and safe inside Markdown."""

import re
import unicodedata

WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.IGNORECASE)
_MAX_SLUG = 40


def slug(text: str) -> str:
    """The first words of a text, in their own script."""
    folded = unicodedata.normalize("NFKC", text[:400]).lower()
    # Marks stay, since Hindi and Thai are unreadable without them; an emoji's variation selector is one too.
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" and c != "\ufe0f" else " " for c in folded)
    name = "-".join(kept.split())
    if len(name) > _MAX_SLUG:
        whole_words = name[: _MAX_SLUG + 1].rpartition("-")[0]
        name = whole_words if len(whole_words) >= _MAX_SLUG // 2 else name[:_MAX_SLUG]
    return f"{name}-image" if WINDOWS_DEVICE.fullmatch(name) else name or "image"
