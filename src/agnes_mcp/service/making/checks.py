"""What stops a call once it is known what it would buy and write."""

import time
from collections import defaultdict
from pathlib import Path

from agnes_mcp.assets.destinations import check_free
from agnes_mcp.errors import Refusal
from agnes_mcp.runner import allowance
from agnes_mcp.service.making.decide import Decision, Wanted
from agnes_mcp.service.making.known import Decided
from agnes_mcp.service.making.planning import Plan
from agnes_mcp.store import Tables


def check(tables: Tables, plan: Plan, decided: Decided) -> None:
    """Refuses now what would fail after it is paid for, or would come to nothing."""
    _check_for_renumbering(decided)
    _check_for_taken_names(decided)
    for wanted, decision in decided:
        check_replaceable(wanted, decision)
    for name, models in purchases(decided).items():
        if objection := allowance.objection(tables, plan.connections[name].endpoint, models, time.time()):
            raise Refusal(objection)


def purchases(decided: Decided) -> dict[str, list[str]]:
    """The model of each, by provider."""
    models = defaultdict[str, list[str]](list)
    for request in (wanted.generation.request for wanted, decision in decided if decision.costs):
        models[request.provider].append(request.model)
    return models


def check_replaceable(wanted: Wanted, decision: Decision) -> None:
    is_an_atlas = wanted.asset.encoding.combine == "atlas" and decision.costs
    if decision.destination and (decision.destination.overwrite or is_an_atlas) and not decision.changes_nothing:
        check_free(decision.destination, wanted.asset.encoding)


def _check_for_renumbering(decided: Decided) -> None:
    """If only some of a numbered set's files could move, it would have one picture twice and lack another."""
    numbered = [pair for pair in decided if pair[1].destination and pair[1].destination.is_numbered]
    has_shifted = any(decision.known and decision.known.asset.path != path_of(w, decision) for w, decision in numbered)
    blocked = [(wanted, decision) for wanted, decision in numbered if decision.action in ("leave", "keep_changed")]
    if has_shifted and blocked:
        raise Refusal("call.renumbered", path=path_of(*blocked[0]))


def _check_for_taken_names(decided: Decided) -> None:
    left = [(wanted, decision) for wanted, decision in decided if decision.action == "leave"]
    for wanted, decision in left:
        if wanted.asking in ("once", "repeat"):
            raise Refusal("outputs.exists", path=path_of(wanted, decision))
    if left and all(decision.changes_nothing for _, decision in decided):
        raise Refusal("call.nothing_left_to_do", path=path_of(*left[0]), count=len(left))


def path_of(wanted: Wanted, decision: Decision) -> Path:
    assert decision.destination  # only a file that has a name can be in the way
    return decision.destination.path(wanted.asset.encoding.format)
