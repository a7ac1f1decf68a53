"""Finding the inputs that hold a workflow's prompt, by following each sampler's positive side back to its words."""

import difflib
import re
from collections.abc import Sequence
from typing import Literal

from agnes_mcp.errors import Refusal
from agnes_mcp.providers.comfyui.graph import Graph, Link, Node, Slot

Side = Literal["positive", "negative", "neither"]
_NEGATIVE = re.compile(r"(?i)negative|^neg(?![a-z])|^cond2$|uncond|负[向面]|反向")
_POSITIVE = re.compile(r"(?i)positive|^pos(?![a-z])|^cond1$")
_WORDS = re.compile(
    r"(user_|positive_|wildcard_|populated_)?(text|prompt)(_[gl]|_positive)?|positive|clip_[gl]|t5xxl|mt5xl|bert|llama"
)
_PIECE_OF_TEXT = re.compile(r"value|source|replace|on_true|on_false|(string|text|prompt|part|any)(_?[a-d1-9]|_0[1-9])?")
_CALLED_A_PROMPT = re.compile(r"(?i)(?<!system.)prompt|提示词")
_ALIKE = 0.7


def find(graph: Graph, saver: Node) -> list[Slot]:
    """Return the inputs that hold the prompt, or an empty list if the workflow takes no words."""
    sides = _sides(graph, saver)
    negative = {leaf for slot in sides["negative"] for leaf in _leaves(graph, slot)}
    titled = [node for node in graph.behind(saver) if node.is_titled("prompt")]
    if titled:
        positive = {leaf for slot in sides["positive"] for leaf in _leaves(graph, slot)}
        only_negative = (negative - positive) | (set(sides["negative"]) - set(sides["positive"]))
        return [slot for node in titled for slot in _of_a_titled_node(node, sides, only_negative)]

    # A node that draws by itself has no conditioning, and so no side.
    ends = sides["positive"] or [slot for slot in sides["neither"] if slot[1] == "prompt"]
    found = list(dict.fromkeys(leaf for end in ends for leaf in _likeliest(graph, _leaves(graph, end))))
    if unknown := [graph.nodes[node] for node, name in found if isinstance(graph.nodes[node].inputs[name], Link)]:
        raise Refusal("comfyui.worked_out_prompt", node=unknown[0].label)
    written = {node for node, name in found if str(graph.nodes[node].inputs[name]).strip()}
    found = [slot for slot in found if slot[0] in written] or found
    nodes = [graph.nodes[node] for node in dict.fromkeys(node for node, _ in found)]
    is_in_doubt = not negative.isdisjoint(found) or any(_NEGATIVE.search(node.title) for node in nodes)
    if is_in_doubt or not _texts_are_alike(graph, found):
        raise Refusal("comfyui.which_prompt", nodes=[node.label for node in nodes[:8]])
    if not found and any(sides.values()):
        raise Refusal("comfyui.no_prompt")
    return found


def _of_a_titled_node(node: Node, sides: dict[Side, list[Slot]], only_negative: set[Slot]) -> list[Slot]:
    reached = {slot for slots in sides.values() for slot in slots}
    names = [name for name in node.inputs if _WORDS.fullmatch(name) and (node.id, name) in reached]
    texts = {name: text for name, text in node.inputs.items() if isinstance(text, str) and not _NEGATIVE.search(name)}
    names = names or [name for name in texts if _WORDS.fullmatch(name)]
    if not names:
        pieces = [name for name in texts if _PIECE_OF_TEXT.fullmatch(name) or _CALLED_A_PROMPT.search(name)]
        names = [name for name in pieces if texts[name].strip()] or pieces[:1]
        if len(names) > 1:
            raise Refusal("comfyui.title_on_many_texts", node=node.label)
    slots = [(node.id, name) for name in names]
    if not slots:
        raise Refusal("comfyui.title_without_words", node=node.label)
    if only_negative.issuperset(slots):
        raise Refusal("comfyui.title_on_the_negative", node=node.label)
    return slots


def _sides(graph: Graph, saver: Node) -> dict[Side, list[Slot]]:
    """Return the inputs that take words, by the side of a sampler that they end up on."""
    found: dict[Side, list[Slot]] = {"positive": [], "negative": [], "neither": []}
    seen, stack = set[tuple[Link, Side]](), list[tuple[Link, Side]]([(Link(saver.id, 0), "neither")])
    while stack:
        link, side = visit = stack.pop()
        node = graph.nodes[link.node]
        if visit in seen or node.kind == "ConditioningZeroOut":  # after which the words count for nothing
            continue
        seen.add(visit)
        links = dict(graph.links_of(node))
        for name, value in node.inputs.items():
            if not (its_side := _side_of(graph, node, name, link.output, side)):
                continue
            is_text = isinstance(value, str) or (name in links and name not in ("positive", "negative"))
            if is_text and _takes_words(name):
                found[its_side].append((node.id, name))
            elif name in links:
                stack.append((links[name], its_side))
    return {side: sorted(set(slots)) for side, slots in found.items()}


def _side_of(graph: Graph, node: Node, name: str, output: int, side: Side) -> Side | None:
    """Return the side that a node's input is on, or None if the input has no bearing on that output."""
    is_negative = bool(_NEGATIVE.search(name)) and "model" not in name
    if side == "neither":
        if is_negative:
            return None if _ignores_its_negative(graph, node) else "negative"
        return "positive" if _POSITIVE.search(name) or (name == "conditioning" and "Guider" in node.kind) else "neither"
    if not re.search(r"(?i)cond|positive|negative|on_(true|false)|context|pipe", name) and not _WORDS.fullmatch(name):
        return "neither"
    # A node that passes both sides on gives the positive first. After a model, the wiring is trusted.
    has_both = any(_NEGATIVE.search(each) and "model" not in each for each in node.inputs)
    if not has_both or not (is_negative or _POSITIVE.search(name) or _WORDS.fullmatch(name)):
        return side
    are_its_first_outputs = output < 2 and node.inputs.keys().isdisjoint(("model", "ckpt_name"))
    takes_the_negative = output == 1 if are_its_first_outputs else side == "negative"
    return side if is_negative == takes_the_negative else None


def _ignores_its_negative(graph: Graph, sampler: Node) -> bool:
    """Return whether a sampler ignores its negative input, so that people may wire the positive words there too."""
    return graph.value_of(sampler, "cfg") == 1


def _leaves(graph: Graph, slot: Slot) -> list[Slot]:
    """Return the typed texts that an input's words are made from, and the inputs whose words no person types."""
    found, seen, stack = [], set[Slot](), [slot]
    while stack:
        if (current := stack.pop()) in seen:
            continue
        seen.add(current)
        value = graph.nodes[current[0]].inputs[current[1]]
        if isinstance(value, str):
            found.append(current)
        elif isinstance(value, Link):
            pieces = [(value.node, name) for name in _pieces_behind(graph, value)]
            stack += pieces
            found += [] if pieces else [current]
    return found


def _pieces_behind(graph: Graph, link: Link) -> list[str]:
    """Return the inputs behind a link's text. A node that outputs both sides, like a styler, puts positive first."""
    node = graph.nodes[link.node]
    links = dict(graph.links_of(node))
    usable = [name for name, each in node.inputs.items() if isinstance(each, str) or name in links]
    positive = [name for name in usable if _PIECE_OF_TEXT.fullmatch(name) or _WORDS.fullmatch(name)]
    negative = [name for name in usable if name not in positive and _takes_words(name)]
    return negative if negative and (link.output == 1 or not positive) else positive


def _takes_words(name: str) -> bool:
    return bool(_WORDS.fullmatch(name.replace("negative", "positive")))


def _likeliest(graph: Graph, leaves: Sequence[Slot]) -> Sequence[Slot]:
    """Return the one piece of a text that is titled as the prompt, or else all. Another may be a LoRA's trigger."""
    called_so = [slot for slot in leaves if _CALLED_A_PROMPT.search(graph.nodes[slot[0]].title)]
    return called_so if len(called_so) == 1 else leaves


def _texts_are_alike(graph: Graph, slots: Sequence[Slot]) -> bool:
    """Return whether the texts are alike, like a base model's and its refiner's. One node's encoders count as one."""
    texts: dict[object, str] = {}
    for node, name in slots:
        owner = node if _WORDS.fullmatch(name) else (node, name)
        texts[owner] = max(texts.get(owner, ""), str(graph.nodes[node].inputs[name])[:500], key=len)
    first, *others = texts.values() or [""]
    return all(difflib.SequenceMatcher(None, first, other, autojunk=False).ratio() > _ALIKE for other in others)
