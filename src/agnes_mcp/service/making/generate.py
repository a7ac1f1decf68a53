"""Making images: from a prompt, or again from an earlier request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import anyio
from anyio import to_thread

from agnes_mcp import sizes
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Pixels, Resize, Stitch
from agnes_mcp.messages import Message
from agnes_mcp.runner import liveness
from agnes_mcp.service.arguments import Generate, Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.making import collect, planning, submit
from agnes_mcp.service.making.answers import Answer
from agnes_mcp.service.making.collect import OnProgress
from agnes_mcp.service.making.decide import Wanted
from agnes_mcp.service.making.planning import Plan


async def generate(service: Service, call: Generate, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: planning.plan(service, settings, call), on_progress)


async def redo(service: Service, call: Redo, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: planning.plan_redo(service, settings, call), on_progress)


async def again(service: Service, ids: Sequence[str]) -> Answer:
    return await carry_out(service, lambda settings: planning.plan_another_try(service, settings, ids), None)


async def carry_out(service: Service, prepare: Callable[[Settings], Plan], on_progress: OnProgress | None) -> Answer:
    """A built-in default that turns out to be gone gives way to its successor, and the call is made once more."""
    began = anyio.current_time()
    answer, defaults = await _carry_out_once(service, prepare, began, on_progress)
    errors = [image.error for image in answer.data.images if image.status != "done" or not image.reused]
    if not errors or not all(error and error.code == "model_not_found" for error in errors):
        return answer
    settings = await to_thread.run_sync(service.settings)
    if all(settings.provider(name).endpoint.model == model for name, model in defaults):
        return answer
    return (await _carry_out_once(service, prepare, began, on_progress))[0]


async def _carry_out_once(
    service: Service, prepare: Callable[[Settings], Plan], began: float, on_progress: OnProgress | None
) -> tuple[Answer, set[tuple[str, str]]]:
    """With the providers and models that nobody chose."""
    call = liveness.new_name()
    settings, plan = await to_thread.run_sync(lambda: (current := service.settings(), prepare(current)))
    unchosen = [each.generation.request for each in plan.wanted if each.generation.model_is_built_in]
    defaults = {(request.provider, request.model) for request in unchosen}
    with liveness.shown(service.home, call):
        # Starting a runner takes a while. A call that is cancelled meanwhile must not look as if it were still waiting.
        batch = await to_thread.run_sync(submit.submit, service, plan, call, abandon_on_cancel=True)
        assert batch  # it has none only if this call has gone
        del plan  # its references may be hundreds of megabytes, and the wait is long
        deadline = began + collect.patience(service, settings)
        return await collect.wait_for_own(service, settings, batch, call, deadline, on_progress), defaults


@dataclass(frozen=True, kw_only=True)
class Outline:
    """The provider, model and pixels are the first image's."""

    provider: str
    model: str
    width: int | None = None
    height: int | None = None
    images: int
    paid: int
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Generate) -> Outline:
    """What a call would come to, or why it would be refused, for a form to show while it is being filled in."""
    plan = planning.plan(service, service.settings(), call)
    decided = submit.rehearse(service, plan)
    with service.database.reading() as tables:
        submit.check(tables, plan, decided)
    request, pixels = plan.wanted[0].generation.request, _expected_pixels(plan.wanted[0])
    notes = [*plan.notes, *(note for wanted in plan.wanted for note in wanted.generation.notes)]
    return Outline(
        provider=request.provider,
        model=request.model,
        width=pixels.width if pixels else None,
        height=pixels.height if pixels else None,
        images=len(plan.wanted),
        paid=sum(wanted.is_paid and decision.costs for wanted, decision in decided),
        notes=tuple({str(note): note for note in notes}.values()),
    )


def _expected_pixels(wanted: Wanted) -> Pixels | None:
    stitch, sizing = wanted.asset.last_step(Stitch), wanted.asset.sizing
    resize = Resize(size=sizing.size, ratio=sizing.ratio)
    drawn = stitch.canvas.size if stitch else wanted.generation.request.model_size.pixels
    return sizes.result(resize, drawn) if drawn else sizes.exact_of(resize.size)
