"""What the server offers, as a host sees it. Listing this needs nothing but the SDK, so starting is quick."""

from typing import Any

import mcp.types as types
from mcp.server.apps import APP_MIME_TYPE

from agnes_mcp import pages
from agnes_mcp.frozen import Frozen
from agnes_mcp.service import arguments
from agnes_mcp.service.arguments import Arguments

CARD_URI = "ui://agnes/card.html"
INSTRUCTIONS = (
    "Makes and edits images. Ask for the final file in one call, with exact size and out. Every image has an id "
    "for later edits (images) and free exports (export_image). Images can take minutes: when a result says queued "
    "or running, call get_images instead of generating again. Show the user a result with its markdown."
)
_CARD_META = {"ui": {"csp": {"resourceDomains": ["data:"]}, "prefersBorder": False}}


class ToolSpec(Frozen, kw_only=True):
    title: str
    description: str
    arguments: type[Arguments]
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    open_world: bool = False
    card: bool = False
    for_the_card: bool = False  # called by the card itself, and hidden from the model


# Writing tools are not destructive even with `overwrite`, since the old file is kept.
TOOLS = {
    "generate_image": ToolSpec(
        title="Generate or edit an image",
        description=(
            "Make an image from a prompt, or edit or combine the given images, and save it. Write the prompt as: "
            "subject, scene, style, lighting, composition. For an edit, say what to change and what to keep; an edit "
            "by id keeps its size, format and transparency. For a project's asset, give exact size and out. "
            "For a set of up to 50, make one call with subjects, items or each; with out, running it again buys only "
            "what is new. Returns ids, paths and previews. A slow image comes back as queued or running: collect it "
            "with get_images. May cost money."
        ),
        arguments=arguments.Generate,
        open_world=True,
        card=True,
    ),
    "get_images": ToolSpec(
        title="Collect images",
        description="Wait for unfinished images, or see earlier ones again. Also retries a failed download. Free.",
        arguments=arguments.Ids,
        idempotent=True,
        open_world=True,
        card=True,
    ),
    "redo_images": ToolSpec(
        title="Redo images",
        description=(
            "Complete a batch, buying only the pictures that are missing; or make a new picture from an image's "
            "request, perhaps with another prompt, size or model. Also moves a queued image to another provider. "
            "May cost money."
        ),
        arguments=arguments.Redo,
        open_world=True,
        card=True,
    ),
    "cancel_images": ToolSpec(
        title="Cancel images",
        description="Stop unsent images and free ComfyUI jobs. Others finish, into the history only.",
        arguments=arguments.Ids,
        destructive=True,
        idempotent=True,
    ),
    "export_image": ToolSpec(
        title="Export an image",
        description=(
            "Crop, pad, resize, convert, compress or cut out images into new files: one image or a whole folder, "
            "at one size or several. Also splits a sheet, and makes an animation, atlas, PDF, PPTX, SVG or favicon."
            " Local and free. If it is not finished, get_images collects it."
        ),
        arguments=arguments.Export,
        open_world=True,  # its image may be a URL
        card=True,
    ),
    "list_history": ToolSpec(
        title="Search past images",
        description="Find earlier images by words, date, status, star or project, newest first. get_images shows them. "
        "With since, it also totals what was spent.",
        arguments=arguments.Search,
        read_only=True,
        idempotent=True,
    ),
    "set_defaults": ToolSpec(
        title="Defaults and presets",
        description=(
            "With no arguments, report the defaults, presets, providers, what is left of their limits, and what each "
            "model can do. Otherwise save defaults for later calls, or a named preset for a consistent style."
        ),
        arguments=arguments.Defaults,
        destructive=True,
        idempotent=True,
    ),
    "keep_mask": ToolSpec(
        title="Keep a painted mask",
        description="For the picture card: gives a mask that the user painted a short name, to pass as mask.",
        arguments=arguments.Mask,
        idempotent=True,
        for_the_card=True,
    ),
}


def tools(*, with_the_cards: bool = False) -> list[types.Tool]:
    """List the tools. The card's own is optional: only a host that shows the card knows to keep it from the model."""
    return [
        types.Tool(
            name=name,
            title=spec.title,
            description=spec.description,
            input_schema=spec.arguments.input_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=spec.read_only,
                destructive_hint=spec.destructive,
                idempotent_hint=spec.idempotent,
                open_world_hint=spec.open_world,
            ),
            _meta=_ui_of(spec),
        )
        for name, spec in TOOLS.items()
        if with_the_cards or not spec.for_the_card
    ]


def _ui_of(spec: ToolSpec) -> dict[str, Any] | None:
    if spec.for_the_card:
        return {"ui": {"visibility": ["app"]}}
    return {"ui": {"resourceUri": CARD_URI}} if spec.card else None


def resources() -> list[types.Resource]:
    described = {
        "history": "The latest 50 images",
        "models": "Each provider's models, abilities and pixel table",
        "defaults": "The saved defaults and presets",
    }
    return [
        types.Resource(uri=f"agnes://{name}", name=name, description=text, mime_type="application/json")
        for name, text in described.items()
    ]


def resource_templates() -> list[types.ResourceTemplate]:
    described = (
        ("record", "", "An image's full record", "application/json"),
        ("preview", "/preview", "A small JPEG of the image", "image/jpeg"),
        ("image", "/image", "The image's file. Over 6 MiB, add ?part=1, then 2, until one is empty.", None),
        ("export", "/exports/{number}", "One of the image's exports, counted from 1. It has parts too.", None),
    )
    return [
        types.ResourceTemplate(
            uri_template=f"agnes://history/{{id}}{tail}", name=name, description=text, mime_type=media
        )
        for name, tail, text, media in described
    ]


def prompts() -> list[types.Prompt]:
    idea = types.PromptArgument(name="idea", description="What to draw, and any size or file name", required=True)
    return [
        types.Prompt(name="image", title="Make an image", description="Turn an idea into an image", arguments=[idea])
    ]


def image_prompt(idea: str) -> types.GetPromptResult:
    text = (
        "Make an image with generate_image. Expand my idea into a prompt that covers subject, scene, style, lighting "
        "and composition, keeping any words that should appear in the picture as they are. Pass on any size, shape, "
        f"count or file name that I mention, then show me the result.\n\nMy idea: {idea}"
    )
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))])


def card_listing() -> types.Resource:
    return types.Resource(uri=CARD_URI, name="card", title="Picture card", mime_type=APP_MIME_TYPE, _meta=_CARD_META)


def card_contents() -> types.TextResourceContents:
    return types.TextResourceContents(uri=CARD_URI, text=pages.card(), mime_type=APP_MIME_TYPE, _meta=_CARD_META)
