"""The words that stand in for what a model cannot be given: a transparent background, a mask, a layout, a style."""

import math
import re
from collections.abc import Sequence

from agnes_mcp.domain import KEY_COLOURS, Request

_BACKGROUND_WORD = r"(?:background|backdrop|bg)"
_PLAIN = r"(?:fully|completely|pure|plain|solid|clean|simple)\s+"
# Told of transparency, a model paints a checkerboard. Told of two backgrounds, it paints the first.
_OTHER_BACKGROUNDS = re.compile(
    rf"(?:\b(?:isolated\s+)?(?:on|with|against|over)\s+(?:an?\s+)?)?\b(?:{_PLAIN})*(?:transparent|white|no)\s+{_BACKGROUND_WORD}\b"
    rf"|\btransparent\s+png\b|\b(?:make|keep|with)?\s*(?:the\s+)?{_BACKGROUND_WORD}\s*(?:is|:)?\s*transparent\b"
    r"|(?:纯?白色?|透明|无)的?(?:背景|底色?)|背景(?:是|为|要)?(?:透明|纯?白色)的?",
    re.IGNORECASE,
)
_OTHER_WORDS = {"transparency": "clarity", "transparent": "clear", "透明": "通透"}
_MOST_IN_A_ROW = 6
_APART = "Leave wide empty space between them, so that none touches another. Draw no grid lines, borders or numbers."
_KEEP = "Preserve the original composition exactly: do not move, zoom, crop or recolour anything else."


def prompt_for(request: Request, *, with_alpha: bool, with_mask: bool) -> str:
    """Return the prompt as it is sent. `with_alpha` and `with_mask` say what goes as a parameter of its own."""
    prompt = request.prompt
    keyed = request.background == "transparent" and not with_alpha
    if keyed:
        prompt = _OTHER_BACKGROUNDS.sub("", prompt)
        for word, other in _OTHER_WORDS.items():
            prompt = re.sub(word, other, prompt, flags=re.IGNORECASE)
        prompt = re.sub(r"([,，])(\s*[,，])+", r"\1", prompt).strip(" ,，") or "the same subject"
    if request.frames:
        prompt = _for_frames(prompt, request.frames)
    prompt = "\n".join([prompt, *_style_instructions(request), *_lettering_instructions(request)])
    if request.extending:
        prompt = (
            f"Extend the first image outwards: replace its blurred or empty margins with a sharp, seamless "
            f"continuation of the picture. In the margins: {prompt}\n{_KEEP}"
        )
    elif request.mask and not with_mask:
        guide = (
            " The last image is only a guide: change nothing outside its red outline, and do not draw the outline."
            if request.marked
            else ""
        )
        prompt = f"Edit the first image: {prompt}\n{_KEEP}{guide}"
    if keyed:
        colour = "{} (#{:02X}{:02X}{:02X})".format(request.key_colour, *KEY_COLOURS[request.key_colour])
        framing = "" if request.mask else " The whole subject is in view, with a margin all round."
        prompt = (
            f"On a flat, solid {colour} background: {prompt}\nThe background is that one colour from edge to edge, "
            f"with no gradient, floor, shadow or reflection, and none of it is on the subject.{framing}"
        )
    return prompt


def in_rows(count: int, columns: int) -> list[int]:
    return [min(columns, count - start) for start in range(0, count, columns)]


def rows_of_frames(frames: int) -> list[int]:
    return in_rows(frames, frames if frames <= _MOST_IN_A_ROW else math.ceil(frames / 2))


def _layout(rows: Sequence[int]) -> str:
    if len(rows) == 1:
        return "in one row"
    return f"in {len(rows)} rows of {', '.join(map(str, rows[:-1]))} and {rows[-1]}"


def _for_frames(prompt: str, frames: int) -> str:
    return (
        f"A sprite sheet of exactly {frames} frames {_layout(rows_of_frames(frames))}, read from left to right, that "
        f"show one looping movement: {prompt}\nEvery frame has the same figure at the same size, seen from the same "
        f"side, and each row has one ground line. {_APART}"
    )


def for_a_sheet(cells: Sequence[tuple[str, str]], rows: Sequence[int], *, has_panels: bool) -> str:
    """Return a sheet's prompt, from each cell's subject and whole prompt. What the prompts share is said once."""
    wording = _shared_wording(cells)
    each = "\n".join(f"{number}. {subject if wording else prompt}" for number, (subject, prompt) in enumerate(cells, 1))
    shared = f" Each is: {wording}" if wording else ""
    apart = "They are panels of one size, parted by straight, plain white gutters." if has_panels else _APART
    heading = f"A sheet of exactly {len(cells)} separate pictures {_layout(rows)}, in one style and at one scale."
    return f"{heading}{shared}\nFrom left to right, and from the top row down:\n{each}\n{apart}"


def _shared_wording(cells: Sequence[tuple[str, str]]) -> str | None:
    subject, prompt = cells[0]
    for found in re.finditer(re.escape(subject), prompt) if subject else ():
        before, after = prompt[: found.start()], prompt[found.end() :]
        if all(its_prompt == before + its_subject + after for its_subject, its_prompt in cells):
            return f"{before}[its subject]{after}"
    return None


def _style_instructions(request: Request) -> list[str]:
    sentences = []
    for number, reference in enumerate(request.references, 1):
        which = "The given image" if len(request.references) == 1 else f"Image {number}"
        if reference.role == "style":
            sentences.append(f"{which} is only a style reference: take its look, but not its content or composition.")
        elif reference.role == "leader":
            sentences.append(
                f"{which} is only a style reference, from the same series: keep its look and any characters, "
                "but draw a new picture, and do not copy its composition."
            )
    return sentences


def _lettering_instructions(request: Request) -> list[str]:
    """Ask for no lettering where we will add words. Those words are never sent, since a model would paint them."""
    if request.places_of_words is None or request.mask:
        return []
    is_a_new_scene = request.background != "transparent" and not (request.sheet_rows or request.frames)
    if not is_a_new_scene or any(reference.role == "picture" for reference in request.references):
        return ["Add no lettering, caption or logo."]
    places = " and ".join(f"the {place.replace('-', ' ')}" for place in request.places_of_words) or "one side"
    return [f"Draw no lettering, caption or logo. Keep {places} of the picture calm and nearly empty."]
