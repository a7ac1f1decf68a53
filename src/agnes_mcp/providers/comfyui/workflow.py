"""What a workflow takes, and the graph that it becomes for one request."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers.comfyui import prompts, resolution
from agnes_mcp.providers.comfyui.graph import Graph, Link, Node, Slot

_SAVES = re.compile(r"(?i)^(?!.*(video|anim|web[mp]|gif|websocket)).*(save.*image|image.*sav)")
_LOADS = re.compile(r"(?i)^load.?image(output)?$")
_SEED = re.compile(r"(.*[._])?seed")
_FURTHER_PICTURE = re.compile(r"(images\.)?image_?([2-9]|\d\d)")
_EDGES = tuple((f"{prefix}width", f"{prefix}height") for prefix in ("", "empty_latent_", "target_", "resize_"))
_CHOSEN_SIZE = re.compile(r"\d{3,4} ?[x×] ?\d{3,4}")
_INPAINTS = re.compile(r"(?i)inpaint|NoiseMask")
_LORA_TAG = re.compile(r"<lora:[^<>]+>")
_USUAL_PIXELS = Pixels(1024, 1024)
_MASK = "agnes-mask"


class Workflow(Frozen, kw_only=True):
    graph: Graph
    saver: Node
    used: Sequence[Node]  # the nodes that run when it is sent
    prompt: Sequence[Slot]
    seeds: Sequence[Slot]
    canvas: Node | None  # which says how large to draw, unless a picture does
    loaders: Sequence[Node]  # one for each reference, in their order
    mask_loaders: Sequence[Node]  # of a mask that is a file of its own

    @property
    def pixels(self) -> Pixels | None:
        """Return the size that the workflow was saved with."""
        if not self.canvas:
            return None
        return self.selector.pixels if self.selector else _pixels_of(self.graph, self.canvas) or _USUAL_PIXELS

    @functools.cached_property
    def selector(self) -> resolution.Selector | None:
        return resolution.selector_behind(self.graph, self.canvas) if self.canvas else None

    @functools.cached_property
    def least_references(self) -> int:
        counts = range(0 if self.canvas or not self.loaders else 1, len(self.loaders) + 1)
        return next(count for count in counts if self.saver.id in _nodes_without(self.graph, self.loaders[count:]))

    @functools.cached_property
    def masked(self) -> list[Node]:
        """Return the nodes that get the mask. The first loader's second output is what is painted on its picture."""
        masks = {Link(loader.id, 1) for loader in self.loaders[:1]} | {Link(each.id, 0) for each in self.mask_loaders}
        return [node for node in self.used if masks & {*dict(self.graph.links_of(node)).values()}]

    @functools.cached_property
    def needs_a_mask(self) -> bool:
        """Return whether the workflow, given no mask, would paint nothing or the area that it was saved with."""
        inpainters = [node for node in self.used if _INPAINTS.search(node.kind)]
        behind = {node.id for each in inpainters for node in self.graph.behind(each)}
        return bool(self.mask_loaders) or any(node.id in behind for node in self.masked)

    def filled(
        self, prompt: str, pixels: Pixels | None, seed: int, pictures: Sequence[str], mask: str | None, mark: str
    ) -> dict[str, Any]:
        """Return the graph to send. `mark` goes into the file's name, or ComfyUI might answer from its cache."""
        values: dict[Slot, object] = dict.fromkeys(self.seeds, seed)
        for node_id, name in self.prompt:
            values[node_id, name] = " ".join([prompt, *_LORA_TAG.findall(str(self.graph.nodes[node_id].inputs[name]))])
        values |= {(loader.id, "image"): name for loader, name in zip(self.loaders, pictures, strict=False)}
        values |= self._size_inputs(pixels) if pixels else {}
        if self.canvas and "batch_size" in self.canvas.inputs:
            values[self.canvas.id, "batch_size"] = 1
        if isinstance(prefix := self.saver.inputs.get("filename_prefix"), str):
            values[self.saver.id, "filename_prefix"] = f"{prefix}_{mark}"

        nodes = _nodes_without(self.graph, self.loaders[len(pictures) :])
        if mask:
            nodes[_MASK] = Node(_MASK, "LoadImage", "mask", {"image": mask})
            consumers = self.graph.consumers(self.loaders[0].id)
            values |= {(node.id, name): Link(_MASK, 1) for node, name, link in consumers if link.output == 1}
            for loader in self.mask_loaders:
                values |= {(loader.id, "image"): mask, (loader.id, "channel"): "alpha"}
        for (node_id, name), value in values.items():
            if node := nodes.get(node_id):
                nodes[node_id] = replace(node, inputs={**node.inputs, name: value})
        return Graph(nodes).as_json(self.saver.id)

    def _size_inputs(self, pixels: Pixels) -> dict[Slot, object]:
        """Return the inputs for a size. Nodes that repeat the canvas's size get it; enlargers keep their factor."""
        canvas, saved = self.canvas, self.pixels
        if not canvas or not saved:
            return {}
        its_own = next([canvas.inputs[name] for name in names] for names in _EDGES if names[0] in canvas.inputs)
        values: dict[Slot, object] = {}
        for node in self.used:
            for names in (names for names in _EDGES if all(name in node.inputs for name in names)):
                given = [node.inputs[name] for name in names]
                if given == its_own or _pixels_of(self.graph, node) == saved:
                    values |= dict(zip(((node.id, name) for name in names), pixels, strict=True))
                elif all(isinstance(edge, int) for edge in given) and canvas in self.graph.behind(node):
                    scaled = (
                        8 * round(edge * new / old / 8) for edge, new, old in zip(given, pixels, saved, strict=True)
                    )
                    values |= dict(zip(((node.id, name) for name in names), scaled, strict=True))
        if self.selector:  # other nodes may work a size out from one of its edges
            edges, takers = list(pixels), self.graph.consumers(self.selector.id)
            values |= {(node.id, name): edges[link.output] for node, name, link in takers if link.output in (0, 1)}
        return values


@functools.lru_cache(maxsize=128)
def read(text: str) -> Workflow:
    """Analyse a workflow's JSON. Where that leaves doubt, refuse it and say which node to title."""
    graph = Graph.parse(text)
    saver = _saver(graph)
    used = graph.behind(saver)
    loaders = [node for node in used if _LOADS.match(node.kind) and not node.is_titled("keep")]
    prompt = prompts.find(graph, saver)
    if not prompt and not loaders:
        raise Refusal("comfyui.no_prompt")
    return Workflow(
        graph=graph,
        saver=saver,
        used=used,
        prompt=prompt,
        seeds=[(node.id, name) for node in used for name in _seeds_of(node)],
        canvas=_canvas(graph, used),
        loaders=sorted(loaders, key=_number_in_its_title),
        mask_loaders=[node for node in used if node.kind == "LoadImageMask" and loaders and not node.is_titled("keep")],
    )


def _seeds_of(node: Node) -> list[str]:
    return [name for name, value in node.inputs.items() if _SEED.fullmatch(name) and type(value) in (int, Link)]


def _saver(graph: Graph) -> Node:
    """Return the node that saves the result. Of several, it follows all the others' samplers, like a second pass."""
    nodes = [node for node in graph.nodes.values() if graph.links_of(node)]
    savers = [node for node in nodes if node.is_titled("output")] or [node for node in nodes if _SAVES.match(node.kind)]
    savers = savers or [node for node in nodes if node.kind == "PreviewImage"]
    streamers = [node for node in savers or nodes if "websocket" in node.kind.lower()]
    if streamers:  # which send the picture to the page, and to nobody else
        raise Refusal("comfyui.saver_without_history", node=streamers[0].label)
    if not savers:
        raise Refusal("comfyui.no_saver")
    behind = {saver.id: graph.behind(saver) for saver in savers}
    samplers = {name: {node.id for node in used if _seeds_of(node)} for name, used in behind.items()}
    last = max(savers, key=lambda saver: (len(samplers[saver.id]), len(behind[saver.id])))
    if not all(each <= samplers[last.id] for each in samplers.values()):
        raise Refusal("comfyui.which_saver", nodes=[saver.label for saver in savers[:8]])
    return last


def _canvas(graph: Graph, used: Sequence[Node]) -> Node | None:
    sized = list(filter(_takes_a_size, used))
    if titled := next((node for node in used if node.is_titled("size")), None):
        if titled not in sized:
            raise Refusal("comfyui.title_without_a_size", node=titled.label)
        return titled
    latents = {link.node for node in used for name, link in graph.links_of(node) if name == "latent_image"}
    empty = [node for node in sized if node.kind.startswith("Empty")]
    own = [node for node in sized if node.id in latents and node.inputs.keys().isdisjoint(("samples", "pixels"))]
    candidates = sorted(empty, key=lambda node: "Latent" not in node.kind) or own
    if not candidates or ("Latent" not in candidates[0].kind and empty and latents):  # a mere backdrop or mask
        return None
    return None if _follows_a_picture(graph, candidates[0]) else candidates[0]


def _takes_a_size(node: Node) -> bool:
    """Return whether a node's width and height set its size. A size that is chosen from a list overrules them."""
    is_chosen = any(isinstance(value, str) and _CHOSEN_SIZE.search(value) for value in _choices_in(node))
    return not is_chosen and any(all(name in node.inputs for name in names) for names in _EDGES[:2])


def _choices_in(node: Node) -> list[object]:
    return [value for name, value in node.inputs.items() if re.search("aspect|resolution|dimensions|preset", name)]


def _follows_a_picture(graph: Graph, canvas: Node) -> bool:
    width = canvas.inputs.get("width")
    return isinstance(width, Link) and any(_LOADS.match(node.kind) for node in graph.behind(graph.nodes[width.node]))


def _pixels_of(graph: Graph, node: Node) -> Pixels | None:
    for names in _EDGES:
        width, height = (graph.value_of(node, name) for name in names)
        if isinstance(width, int) and isinstance(height, int) and min(width, height) > 0:
            return Pixels(width, height)
    return None


def _number_in_its_title(loader: Node) -> int:
    """Return the number by which to sort a loader. Loaders with none in their title come last, in the graph's order."""
    with suppress(ValueError):
        return int(loader.title.strip().lower().removeprefix("image"))
    return 1000


def _nodes_without(graph: Graph, loaders: Sequence[Node]) -> dict[str, Node]:
    """Return the nodes left without these loaders and all that need them.

    An encoder can do without a loader, and so can an input for a further picture.
    """
    nodes, gone = dict(graph.nodes), [loader.id for loader in loaders]
    while gone:
        if not nodes.pop(node_id := gone.pop(), None):
            continue
        for node, name, _ in graph.consumers(node_id):
            is_optional = _FURTHER_PICTURE.fullmatch(name) or (node.kind.startswith("TextEncode") and "image" in name)
            if not is_optional:
                gone.append(node.id)
            elif node.id in nodes:
                others = {other: value for other, value in nodes[node.id].inputs.items() if other != name}
                nodes[node.id] = replace(node, inputs=others)
    return nodes
