"""Splitting a call for many images into one part for each item or source, and wording each part's prompts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets.destinations import Out, parse_out
from agnes_mcp.domain import Image, Paper
from agnes_mcp.errors import Refusal
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import local_path
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.arguments import MAX_FILES, MAX_IMAGES, MAX_PROMPT, Generate, Item, ItemRefused
from agnes_mcp.service.library.resolve_sources import OwnResults, SourceResolver
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.planning import finishing, regions
from agnes_mcp.sizes import exact_of

_SUBJECT_LENGTH = 60


class Part(Frozen):
    """A group of a call's images that differ only in their wording, expressed as a call of its own."""

    call: Generate
    out: Out | None
    subject: str | None = None  # what tells it from the other parts, for a person
    words: str | None = None  # its item's whole prompt
    stem: str | None = None  # its file's name in a folder, if neither its prompt nor its source gives that
    source: Source | None = None  # its picture out of `each`
    item: int | None = None
    has_own_file: bool = False
    mark: str | None = None  # its model, where that is all that tells its file from another part's
    first_index: int = 0  # of its images, among those of the whole call
    total: int = 1
    paper: Paper | None = None  # the paper whose pixels its call asks for


def parts_of(call: Generate, resolver: SourceResolver) -> list[Part]:
    parts = [_with_its_paper(part, resolver) for part in _parts(call, resolver)]
    each = call.count * max(1, len(parts[0].call.subjects))
    if (files := each * len(parts) * max(1, len(call.sizes))) > MAX_FILES:
        raise Refusal("call.too_many_files", total=files, limit=MAX_FILES)
    return [replace(part, first_index=at * each, total=each * len(parts)) for at, part in enumerate(parts)]


def _parts(call: Generate, resolver: SourceResolver) -> list[Part]:
    if (total := call.count * max(1, len(call.subjects)) * max(1, len(call.items))) > MAX_IMAGES:
        raise Refusal("call.too_many", total=total, limit=MAX_IMAGES)
    out = _parse_call_out(call, call.out, resolver.access) if call.out else None
    if call.items and call.subjects:
        models = [_part_for_item(call, out, index, resolver.access) for index in range(len(call.items))]
        return [_with_subject(part, subject) for subject in call.subjects for part in models]
    if call.items:
        return [_part_for_item(call, out, index, resolver.access) for index in range(len(call.items))]
    if not call.each:
        return [Part(call, out)]

    def has_made(image: Image) -> bool:
        """Return whether the image is an earlier result of this edit. If `out` is a folder, the prompt must match."""
        words = call.prompt if out and out.is_folder else ""
        return image.purchase is not None and words in image.purchase.request.prompt

    resolver.references(call.images)  # first, so that an error gives their numbers as the call has them
    results = OwnResults(out, has_made, goes_by_marks=True) if out else None
    found = resolver.many("each", call.each, MAX_IMAGES // call.count, results)
    out = out.for_sources(len(found)) if out else None
    calls = [call.model_copy(update={"images": [source.name, *call.images]}) for source in found]
    return [Part(each, out, source.unique_stem, source=source) for each, source in zip(calls, found, strict=True)]


def _with_its_paper(part: Part, resolver: SourceResolver) -> Part:
    """Return the part sized to its paper, if it has any. By default an edit of a page keeps that page's paper."""
    call, edited = part.call, None
    with in_item(part.item):
        if call.images and not (call.sheet or call.frames):
            edited = resolver.references(call.images, regions.picture_in(call.mask))[0][0]
        keeps_its_size = not (call.size or call.sizes or call.ratio or call.preset or call.fit == "extend")
        paper = finishing.paper_for(call, edited.info.pixels.aspect if edited else 1)
        paper = paper or (edited.paper if edited and keeps_its_size and not call.dpi else None)
        return replace(part, call=finishing.on_paper(call, paper), paper=paper) if paper else part


@contextmanager
def in_item(index: int | None) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if index is None:
            raise
        raise ItemRefused(index, refusal.message) from None


def _part_for_item(call: Generate, shared: Out | None, index: int, access: Access) -> Part:
    item = call.items[index]
    with in_item(index):
        out = _parse_call_out(call, _item_out(call, shared, item.out), access) if item.out else shared
        return Part(
            call.model_copy(update=_overrides(call, item)),
            out,
            subject=" ".join(item.prompt.split())[:_SUBJECT_LENGTH] or None,
            words=item.prompt,
            stem=None if item.prompt else item.model or item.provider,
            item=index,
            has_own_file=bool(item.out and out and not out.is_folder and not out.slots),
        )


def _with_subject(part: Part, subject: str) -> Part:
    return replace(part, call=part.call.model_copy(update={"subjects": [subject]}), mark=part.stem)


def _item_out(call: Generate, shared: Out | None, text: str) -> str:
    """Return an item's `out`, resolved against the call's folder. It names a file unless it ends with a slash."""
    start = Path()
    if shared:
        start = shared.pattern if shared.is_folder else shared.pattern.parent
    path = start / local_path(text, shares=True)
    if text.endswith(("/", "\\")):
        return f"{path}/"
    return str(path) if path.suffix else f"{path}.{call.format or 'png'}"


def _overrides(call: Generate, item: Item) -> dict[str, object]:
    """Return the arguments that an item changes, clearing any of the call's that would contradict them."""
    changes: dict[str, object] = {"images": item.images or call.images}
    if item.layers is not None:
        changes["layers"] = item.layers
    if item.prompt and "{subject}" in call.prompt:
        changes["prompt"] = _fill_slot(call.prompt, "{subject}", item.prompt)
    elif item.prompt and call.prompt:
        ended = item.prompt.endswith((".", "!", "?", ",", "。", "！", "？", "，"))
        changes["prompt"] = f"{item.prompt}{' ' if ended else ', '}{call.prompt}"
    elif item.prompt:
        changes["prompt"] = item.prompt
    if item.provider or item.model:
        changes |= {"provider": item.provider or call.provider, "model": item.model}
    if item.size:
        changes["sizes"] = []
    if exact_of(item.size) or (item.ratio and exact_of(call.size)):
        return changes | {"size": item.size, "ratio": item.ratio}
    return changes | {"size": item.size or call.size, "ratio": item.ratio or call.ratio or _inherited_ratio(call, item)}


def _inherited_ratio(call: Generate, item: Item) -> str | None:
    """Return the ratio of the call's exact size, for an item that gives only a tier or one edge."""
    exact = exact_of(call.size)
    return f"{exact.width}:{exact.height}" if exact and item.size and item.size != "auto" else None


def _parse_call_out(call: Generate, text: str, access: Access) -> Out:
    out = parse_out(text, None if call.items else call.format, call.overwrite, access)
    if out.format in ("ico", "pdf", "pptx"):
        raise Refusal("call.made_by_export", format=out.format)
    return out


def expand(call: Generate, template: str | None) -> list[tuple[str | None, str]]:
    """Return the subject and the full prompt of each of the call's images."""
    template = template or "{prompt}"
    if "{prompt}" not in template:
        template = f"{{prompt}}, {template}"
    prompt = call.prompt
    if call.subjects and "{subject}" not in prompt + template:
        prompt = f"{{subject}}, {prompt}"
    prompt = _fill_slot(template, "{prompt}", prompt)
    if not call.subjects:
        return [(None, prompt)] * call.count
    return [(subject, _fill_slot(prompt, "{subject}", subject)) for subject in call.subjects for _ in range(call.count)]


def _fill_slot(text: str, slot: str, value: str) -> str:
    """Fill a slot by plain replacement, so that any other braces stay as the user wrote them."""
    if len(text) + text.count(slot) * (len(value) - len(slot)) > MAX_PROMPT:
        raise Refusal("call.long_prompt", limit=f"{MAX_PROMPT:,}")
    return text.replace(slot, value)
