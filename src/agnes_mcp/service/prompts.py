"""The prompt of each image in a call."""

from collections.abc import Sequence
from typing import NamedTuple

from agnes_mcp.errors import Refusal
from agnes_mcp.service.arguments import MAX_IMAGES, MAX_PROMPT, Generate


class Wording(NamedTuple):
    subject: str | None
    prompt: str


def expand(call: Generate, template: str | None) -> list[Wording]:
    if (total := call.count * max(1, len(call.subjects))) > MAX_IMAGES:
        raise Refusal(f"subjects times count is {total} images, over the limit of {MAX_IMAGES} a call. Split the call.")
    template = "{prompt}" if not template else template if "{prompt}" in template else f"{{prompt}}, {template}"
    prompt = call.prompt
    if call.subjects and "{subject}" not in prompt + template:
        prompt = f"{{subject}}, {prompt}"
    prompt = _filled(template, "{prompt}", prompt)
    wordings = [Wording(subject, _filled(prompt, "{subject}", subject)) for subject in call.subjects]
    return [wording for wording in wordings or [Wording(None, prompt)] for _ in range(call.count)]


def _filled(text: str, slot: str, value: str) -> str:
    """Plain replacement, so that any other braces stay the user's own text."""
    if len(text) + text.count(slot) * (len(value) - len(slot)) > MAX_PROMPT:
        raise Refusal(
            f"With its template and subject the prompt is over the limit of {MAX_PROMPT:,} characters. Shorten it."
        )
    return text.replace(slot, value)


def remark(call: Generate, wordings: Sequence[Wording]) -> str | None:
    unfilled = not call.subjects and "{subject}" in wordings[0].prompt
    return "{subject} was sent as written, since no subjects were given." if unfilled else None
