"""Planning new images: for each file of a call, its request and its asset."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from agnes_mcp.assets import destinations
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Request
from agnes_mcp.errors import Refusal
from agnes_mcp.providers import capabilities_of
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import DECODING_AT_ONCE, Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.making.decide import Wanted
from agnes_mcp.service.making.planning import limits
from agnes_mcp.service.making.planning.part_planner import PartPlanner
from agnes_mcp.service.making.planning.parts import Part, in_item, parts_of
from agnes_mcp.service.making.planning.plans import Plan, single_call_by


def plan(service: Service, settings: Settings, call: Generate, shared: SourceResolver | None = None) -> Plan:
    """A list's rows share a resolver, so that a reference which many have is prepared once."""
    resolver = shared or SourceResolver(service, settings)
    parts = parts_of(call, resolver)

    def plan_part(part: Part) -> Plan | None:
        asking = "set" if call.is_for_many and part.out else single_call_by(service)
        with in_item(part.item):
            return PartPlanner(service, settings, resolver, part, asking).plan_unless_unreadable()

    # The first prepares the references that all share. Phone photos take a second each, so the rest go in pairs.
    plans = [plan_part(parts[0])]
    with ThreadPoolExecutor(DECODING_AT_ONCE) as pool:
        plans += pool.map(plan_part, parts[1:])
    planned = [(part, each) for part, each in zip(parts, plans, strict=True) if each]
    if not planned:
        raise resolver.first_skipped
    connections = {name: connection for _, each in planned for name, connection in each.connections.items()}
    _check_files([(part, wanted) for part, each in planned for wanted in each.wanted])
    all_wanted = [wanted for _, each in planned for wanted in each.wanted]
    out = parts[0].out
    leftovers = out.note_on_leftovers([wanted.asset for wanted in all_wanted]) if out else None
    return Plan(
        wanted=_with_distinct_variants(all_wanted, connections, call.seed),
        connections=connections,
        copies=[copy for _, each in planned for copy in each.copies],
        notes=(*resolver.notes, *filter(None, [leftovers])),
    )


def _check_files(wanted: Sequence[tuple[Part, Wanted]]) -> None:
    named = [(part, each.asset.destination) for part, each in wanted if each.asset.destination]
    asked = [destination for _, destination in named]
    destinations.check_folders(asked)
    for (part, destination), unique in zip(named, destinations.unique_names(asked), strict=True):
        if unique != destination and part.has_own_file and part.call.count == 1:
            with in_item(part.item):
                raise Refusal("call.same_file", path=destination.path(None))


def _with_distinct_variants(
    wanted: Sequence[Wanted], connections: Mapping[str, Connection], seed: int | None
) -> list[Wanted]:
    """A call may name one subject or one item twice, and then means two pictures."""
    seen, variants, distinct = Counter[tuple[str, str]](), dict[Hashable, int](), []
    for each in wanted:
        request = each.generation.request
        if each.picture not in variants:
            alike = replace(request, seed=None, variant=0).key, each.asset.name
            variants[each.picture] = seen[alike]
            seen[alike] += 1
        variant = variants[each.picture]
        distinct.append(each if variant == request.variant else _as_variant(each, variant, connections, seed))
    return distinct


def _as_variant(wanted: Wanted, variant: int, connections: Mapping[str, Connection], seed: int | None) -> Wanted:
    def numbered(request: Request) -> Request:
        capabilities = capabilities_of(connections[request.provider].endpoint, request.model)
        return replace(request, variant=variant, seed=limits.seed_for(capabilities, seed, variant))

    fallbacks = tuple(replace(each, request=numbered(each.request)) for each in wanted.generation.fallbacks)
    generation = replace(wanted.generation, request=numbered(wanted.generation.request), fallbacks=fallbacks)
    formerly = tuple(_as_variant(each, variant, connections, seed) for each in wanted.formerly)
    asset = replace(wanted.asset, request=generation.request) if wanted.asset.request else wanted.asset
    return replace(wanted, generation=generation, asset=asset, formerly=formerly)
