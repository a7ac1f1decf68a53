"""The checks that can refuse a call once it is known what the call would buy and write."""

import time
from collections.abc import Sequence

from agnes_mcp.assets.destinations import check_free
from agnes_mcp.errors import Refusal
from agnes_mcp.runner import allowance
from agnes_mcp.service.making.decide import Decision
from agnes_mcp.service.making.wanted import by_provider
from agnes_mcp.store import Tables


def check(tables: Tables, decisions: Sequence[Decision]) -> None:
    """Refuse the call now if it would fail after being paid for, exceed a spending limit, or achieve nothing."""
    if not decisions[0].wanted.listing:  # a list reports these problems row by row
        _check_for_renumbering(decisions)
        _check_for_taken_names(decisions)
    for decision in decisions:
        check_replaceable(decision)
    for purchases in by_provider(each.wanted.purchase for each in decisions if each.costs):
        models = [purchase.generation.request.model for purchase in purchases]
        if objection := allowance.objection(tables, purchases[0].endpoint, models, time.time()):
            raise Refusal(objection)


def check_replaceable(decision: Decision) -> None:
    wanted = decision.wanted
    is_an_atlas = wanted.asset.encoding.combine == "atlas" and (decision.costs or wanted.asking == "export")
    if decision.destination and (decision.destination.overwrite or is_an_atlas) and not decision.changes_nothing:
        check_free(decision.destination, wanted.asset.encoding)


def _check_for_renumbering(decisions: Sequence[Decision]) -> None:
    """Refuse to renumber a set if a file is in the way, since one picture would appear twice and another be lost."""
    numbered = [each for each in decisions if each.destination and each.destination.is_numbered]
    has_shifted = any(
        each.known and not (each.known.is_for_this_place or each.known.is_in_the_file) for each in numbered
    )
    blocked = [each for each in numbered if each.action == "leave"]
    if has_shifted and blocked:
        raise Refusal("call.renumbered", path=blocked[0].path)


def _check_for_taken_names(decisions: Sequence[Decision]) -> None:
    left = [each for each in decisions if each.action == "leave"]
    for decision in left:
        if decision.wanted.asking in ("once", "repeat", "export"):
            raise Refusal("outputs.exists", path=decision.path)
    if left and all(each.changes_nothing for each in decisions):
        to_buy = {each.wanted.picture for each in left if not each.known}
        raise Refusal("call.nothing_left_to_do", path=left[0].path, count=len(to_buy))
