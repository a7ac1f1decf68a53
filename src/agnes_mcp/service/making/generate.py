"""Making images: from a prompt, or again from an earlier request."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import anyio
from anyio import to_thread

from agnes_mcp import sizes
from agnes_mcp.config.settings import Settings
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message
from agnes_mcp.runner import liveness
from agnes_mcp.service.arguments import Generate, Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.making import collect, planning, submit
from agnes_mcp.service.making.answers import Answer
from agnes_mcp.service.making.collect import OnProgress
from agnes_mcp.service.making.planning import Plan


async def generate(service: Service, call: Generate, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: planning.plan(service, settings, call), on_progress)


async def redo(service: Service, call: Redo, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: planning.plan_redo(service, settings, call), on_progress)


async def again(service: Service, ids: Sequence[str]) -> Answer:
    return await carry_out(service, lambda settings: planning.plan_another_try(service, settings, ids), None)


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
    submit.rehearse(service, plan := planning.plan(service, service.settings(), call))
    first = plan.jobs[0]
    offered, recipe = first.patch.canvas.size if first.patch else first.request.offer.pixels, first.delivery.recipe
    width, height = (sizes.result(recipe, offered) if offered else recipe.pixels) or (None, None)
    return Outline(
        provider=first.request.provider,
        model=first.request.model,
        width=width,
        height=height,
        images=len(plan.jobs),
        paid=sum(plan.connections[job.request.provider].endpoint.paid for job in plan.jobs),
        notes=tuple({str(note): note for job in plan.jobs for note in job.notes}.values()),
    )


async def carry_out(service: Service, prepare: Callable[[Settings], Plan], on_progress: OnProgress | None) -> Answer:
    began, call = anyio.current_time(), liveness.new_name()
    settings, plan = await to_thread.run_sync(lambda: (current := service.settings(), prepare(current)))
    with liveness.shown(service.home, call):
        # Starting a runner takes a while. A call that is cancelled meanwhile must not look as if it were still waiting.
        jobs = await to_thread.run_sync(submit.submit, service, plan, call, abandon_on_cancel=True)
        del plan  # its references may be hundreds of megabytes, and the wait is long
        try:
            return await collect.wait_and_answer(service, settings, jobs, began, on_progress)
        except anyio.get_cancelled_exc_class():
            # A host that merely quits has not changed its mind: what was sent still goes into its file.
            if not service.runner.closed:
                with anyio.CancelScope(shield=True), suppress(Refusal):
                    await to_thread.run_sync(collect.leave, service, jobs, call)
            raise
