"""Drafting the asset that makes a wanted file from a picture that is already known."""

from dataclasses import replace

from agnes_mcp.assets import files, uploads
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Asset, Fill, Layers, Original, Pad, Paper, PixelArt, Resize, Step
from agnes_mcp.domain.steps import with_finishing
from agnes_mcp.service.making.decide import Decision, Known
from agnes_mcp.service.making.wanted import Wanted
from agnes_mcp.store import lifecycle


def asset_for(home: Home, decision: Decision, known: Known) -> Asset:
    """Return a draft that takes the wanted file's place, size and format, and all else from the known picture."""
    wanted, earlier = decision.wanted, known.asset
    if known.is_retouched:  # a retouched file is carried to the new place, and counts as a choice there
        known = replace(known, ask=replace(known.ask, is_inherited=True))
    draft = replace(
        lifecycle.hand_to(wanted.asset, None),
        id="",
        destination=decision.destination,
        generation=earlier.generation,
        asks=with_wanted_ask(earlier, wanted, replace(known, has_its_steps=True), replacing=True).asks,
        is_a_choice=wanted.asset.is_a_choice or (earlier.is_a_choice and earlier.is_open),
        original_digest=earlier.original_digest,
        chosen=known.chosen,
    )
    if decision.action in ("resend", "join"):
        return replace(draft, sources=(Original(generation=earlier.generation or ""),))

    draft = replace(draft, is_a_cell=earlier.is_a_cell, request=earlier.request, subject=earlier.subject)
    draft = replace(draft, starred=earlier.starred)
    if known.ask.is_inherited:  # an edit in place comes from no other file, wherever it goes
        draft = replace(draft, given=tuple(each for each in earlier.given if each.path != earlier.place))
    if known.build_from == "file":
        assert earlier.file
        path = decision.path if known.is_in_the_file else earlier.file.path
        # A copy, since this very call may replace the file before it has been read.
        source = uploads.keep_for_a_build(home.uploads, files.read(path))
        return replace(
            draft, is_export=True, sources=(source,), steps=_steps_for_finished_picture(wanted, known), first_steps=None
        )
    if earlier.is_export:
        without_its_layers = (
            [Layers()] if earlier.has_layers and not known.has_its_steps and not known.ask.is_inherited else []
        )
        steps = (*earlier.steps, *without_its_layers, *_steps_for_finished_picture(wanted, known))
        return replace(draft, is_export=True, sources=earlier.sources, steps=steps, first_steps=None)

    draft = replace(draft, sources=earlier.sources)
    if known.has_its_steps:
        return replace(draft, steps=earlier.steps, first_steps=earlier.first_steps)
    finishing = [_skip_drawn_ratio(step, known) for step in wanted.asset.steps]
    first_steps = with_finishing(earlier.first_steps, finishing) if earlier.first_steps else None
    return replace(draft, steps=with_finishing(earlier.steps, finishing), first_steps=first_steps)


def with_wanted_ask(output: Asset, wanted: Wanted, known: Known, *, replacing: bool = False) -> Asset:
    """Return the output with the wanted file's ask added to the asks that it answers, so later calls find it.

    With `replacing`, the output is being built anew, and so no longer answers the same ask at another size.
    """
    ask = replace(wanted.ask, is_inherited=known.ask.is_inherited)
    if wanted.asking == "redo" or not known.has_its_steps or (ask in output.asks and not replacing):
        return output
    others = [each for each in output.asks if not (replacing and each.picture in (ask.picture, known.ask.picture))]
    return replace(output, asks=(ask, *others) if ask.is_of_a_set else (*others, ask))


def _steps_for_finished_picture(wanted: Wanted, known: Known) -> tuple[Step, ...]:
    """Return the steps that fit a finished picture to the wanted file, without repeating its border or its crop."""
    if known.has_its_steps:
        return (Resize(),)
    steps: list[Step] = []
    for step in wanted.asset.steps:
        if isinstance(step, Resize):
            steps.append(replace(step, anchor=None))
        elif isinstance(step, Pad):
            steps.append(replace(step, padding=None if known.ask.look == wanted.ask.look else step.padding))
        elif isinstance(step, Fill | PixelArt | Paper | Layers):
            steps.append(replace(step, was_asked_for=False) if isinstance(step, Fill) else step)
    return tuple(steps)


def _skip_drawn_ratio(step: Step, known: Known) -> Step:
    """Drop a resize's ratio if the model was asked for it. Its 16:9 may be 1312x736, which a purchase keeps too."""
    drawn = known.generation.request.model_size.ratio if known.generation else None
    return replace(step, ratio=None) if isinstance(step, Resize) and not step.size and step.ratio == drawn else step
