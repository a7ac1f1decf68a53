"""The words that stand in for what a model cannot be given: a transparent background, and a mask."""

import re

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
_KEEP = "Preserve the original composition exactly: do not move, zoom, crop or recolour anything else."


def prompt_for(request: Request, *, with_alpha: bool, with_mask: bool) -> str:
    """The prompt as it is sent. `with_alpha` and `with_mask` say what goes as a parameter of its own."""
    prompt = request.prompt
    keyed = request.background == "transparent" and not with_alpha
    if keyed:
        prompt = _OTHER_BACKGROUNDS.sub("", prompt)
        for word, other in _OTHER_WORDS.items():
            prompt = re.sub(word, other, prompt, flags=re.IGNORECASE)
        prompt = re.sub(r"([,，])(\s*[,，])+", r"\1", prompt).strip(" ,，") or "the same subject"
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
