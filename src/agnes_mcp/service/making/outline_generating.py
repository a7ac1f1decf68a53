"""What a call for images would come to, or why it would be refused, for a form to show while it is being filled in."""

from collections.abc import Sequence

from agnes_mcp import sizes
from agnes_mcp.domain import Asset, Pixels, Request, Resize, Split, Stitch
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message
from agnes_mcp.providers import capabilities_of, prompt_for
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.making.planning.generating import plan_generation
from agnes_mcp.service.making.quoting import Quote, quote
from agnes_mcp.service.making.submit import Submission


class Maker(Frozen, kw_only=True):
    provider: str
    model: str
    width: int | None = None
    height: int | None = None


class Outline(Quote, Maker, kw_only=True):
    """What a call would buy and send. The provider, the model, the pixels and the prompt are the first image's."""

    makers: Sequence[Maker]  # each model once
    prompt: str  # as it is sent
    references: int
    fallbacks: Sequence[str]  # the providers that could stand in
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Generate) -> Outline:
    settings = service.settings()
    plan = plan_generation(service, settings, call)
    submission = Submission(service, settings, plan)
    submission.prepare(lambda wanted: True)
    decided = submission.decide_without_storing()
    purchases = [(each.wanted.asset, each.wanted.purchase) for each in decided if each.wanted.purchase]
    makers = list(dict.fromkeys(_maker(asset, purchase.generation.request) for asset, purchase in purchases))
    first = purchases[0][1]
    request = first.generation.request
    capabilities = capabilities_of(first.endpoint, request.model)
    notes = [*plan.notes(), *(note for _, purchase in purchases for note in purchase.generation.notes)]
    return Outline(
        **vars(makers[0]),
        **vars(quote(service, decided)),
        makers=makers,
        prompt=prompt_for(request, with_alpha=capabilities.backgrounds, with_mask=capabilities.mask),
        references=len(request.references),
        fallbacks=[each.request.provider for each in first.generation.fallbacks],
        notes=tuple({str(note): note for note in notes}.values()),
    )


def _maker(asset: Asset, request: Request) -> Maker:
    width, height = _expected_pixels(asset, request) or (None, None)
    return Maker(provider=request.provider, model=request.model, width=width, height=height)


def _expected_pixels(asset: Asset, request: Request) -> Pixels | None:
    """Return the file's pixels, if predictable. A cell's or a frame's are known only if the call gave them."""
    stitch, sizing = asset.last_step(Stitch), asset.sizing
    resize = Resize(size=sizing.size, ratio=sizing.ratio)
    drawn = stitch.canvas.size if stitch else request.model_size.pixels
    return sizes.result(resize, drawn) if drawn and not asset.last_step(Split) else sizes.exact_of(resize.size)
