"""What a call for images would come to, or why it would be refused, for a form to show while it is being filled in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agnes_mcp import sizes
from agnes_mcp.domain import Cost, Endpoint, Pixels, Request, Resize, Split, Stitch
from agnes_mcp.messages import Message
from agnes_mcp.providers import capabilities_of, costs, prompt_for
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.making import checks, planning, submit
from agnes_mcp.service.making.decide import Wanted
from agnes_mcp.store import Tables
from agnes_mcp.store.charges import sort_of


@dataclass(frozen=True, kw_only=True)
class Maker:
    provider: str
    model: str
    width: int | None = None
    height: int | None = None


@dataclass(frozen=True, kw_only=True)
class Outline(Maker):
    """The provider, the model, the pixels and the prompt are the first image's."""

    makers: Sequence[Maker]  # each model once
    prompt: str  # as it is sent
    references: int
    images: int
    purchases: int
    paid: int  # of the purchases
    cost: Mapping[str, Decimal]  # by currency
    unpriced: int  # of the paid ones
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Generate) -> Outline:
    plan = planning.plan(service, service.settings(), call)
    decided = submit.rehearse(service, plan)
    bought = [wanted for wanted, decision in decided if decision.costs]
    paid = [wanted.generation.request for wanted in bought if wanted.is_paid]
    with service.database.reading() as tables:
        checks.check(tables, plan, decided)
        expected = [_expected_cost(tables, plan.connections[each.provider].endpoint, each) for each in paid]
    cost = defaultdict[str, Decimal](Decimal)
    for each in filter(None, expected):
        cost[each.currency] += each.amount

    makers = list(dict.fromkeys(_maker(wanted) for wanted, _ in decided))
    request = decided[0][0].generation.request
    capabilities = capabilities_of(plan.connections[request.provider].endpoint, request.model)
    notes = [*plan.notes, *(note for wanted in plan.wanted for note in wanted.generation.notes)]
    return Outline(
        **vars(makers[0]),
        makers=makers,
        prompt=prompt_for(request, with_alpha=capabilities.backgrounds, with_mask=capabilities.mask),
        references=len(request.references),
        images=len(plan.wanted),
        purchases=len(bought),
        paid=len(paid),
        cost=cost,
        unpriced=expected.count(None),
        notes=tuple({str(note): note for note in notes}.values()),
    )


def _expected_cost(tables: Tables, endpoint: Endpoint, request: Request) -> Cost | None:
    """Its price, or else what the latest one like it cost."""
    if price := costs.by_price(endpoint, request.model):
        return price
    billed = tables.charges.recent(endpoint.name, request.model, 0)
    return next((each.cost for each in billed if each.cost and each.sort == sort_of(request)), None)


def _maker(wanted: Wanted) -> Maker:
    request, pixels = wanted.generation.request, _expected_pixels(wanted)
    width, height = pixels or (None, None)
    return Maker(provider=request.provider, model=request.model, width=width, height=height)


def _expected_pixels(wanted: Wanted) -> Pixels | None:
    """Those of a cell or a frame depend on what is drawn, unless they were asked for."""
    stitch, sizing = wanted.asset.last_step(Stitch), wanted.asset.sizing
    resize = Resize(size=sizing.size, ratio=sizing.ratio)
    drawn = stitch.canvas.size if stitch else wanted.generation.request.model_size.pixels
    return sizes.result(resize, drawn) if drawn and not wanted.asset.last_step(Split) else sizes.exact_of(resize.size)
