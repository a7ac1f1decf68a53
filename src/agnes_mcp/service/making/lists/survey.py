"""What a run of a list would do and cost, with every row checked. Nothing is sent or written."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from agnes_mcp.domain import Cost
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.runner import allowance
from agnes_mcp.service.arguments import MAX_IMAGES, ItemRefused
from agnes_mcp.service.making import checks
from agnes_mcp.service.making.lists.calls import Planner, Work
from agnes_mcp.service.making.lists.rows import Problems, Row
from agnes_mcp.service.making.lists.status import Status, follows, why_stale
from agnes_mcp.service.making.quoting import expected_costs
from agnes_mcp.service.making.submit import Submission
from agnes_mcp.service.making.wanted import Purchase, by_provider


class ToMake(Frozen):
    row: Row
    why: Message
    buys: bool
    stays: bool = False
    is_held: bool = False

    @property
    def action(self) -> Message:
        if self.stays:
            return msg("lists.stays")
        if self.is_held:
            return msg("lists.held")
        return msg("lists.buy") if self.buys else msg("lists.build")

    @property
    def words(self) -> str:
        return str(self.row.own.get("prompt", ""))[:60]


@dataclass
class Survey:
    to_make: dict[Row, ToMake] = field(default_factory=dict)
    work: dict[Row, Work] = field(default_factory=dict)  # of the rows whose inputs are there, for the run to carry out
    skipped: list[Row] = field(default_factory=list)
    left: list[ToMake] = field(default_factory=list)  # stale, but may not be replaced
    held: list[Row] = field(default_factory=list)
    cost: dict[str, Decimal] = field(default_factory=dict)  # by currency, of the purchases whose price is known
    remarks: list[Message] = field(default_factory=list)


def survey(planner: Planner) -> Survey:
    surveyor = _Surveyor(planner)
    for row in (row for wave in planner.listed.waves for row in wave):
        try:
            surveyor.survey_row(row)
        except Refusal as refusal:
            surveyor.problems[row.number] = refusal.problem if isinstance(refusal, ItemRefused) else refusal.message
            surveyor.found.to_make[row] = ToMake(row, refusal.message, buys=False)  # so that no other misses its file
    if surveyor.problems:
        raise planner.listed.bad_rows(surveyor.problems)
    return surveyor.with_remarks()


class _Surveyor:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._listed, self._service = planner, planner.listed, planner.service
        self.found, self.problems = Survey(), Problems(planner.listed.problems)
        self._owners: dict[str, int] = {}
        self._purchases: list[Purchase | None] = []

    def survey_row(self, row: Row) -> None:
        status, makers = self._planner.status(row), self._listed.order.makers[row]
        awaited = {path: [each for each in makers[path] if each in self.found.to_make] for path in makers}
        awaited = {path: rows for path, rows in awaited.items() if rows}
        needs_a_plan = self._planner.needs_a_plan(row, status)
        if awaited and (needs_a_plan or not (status.is_stale or status.by_hand)):
            why = (
                why_stale(status) if needs_a_plan else follows([each.key for rows in awaited.values() for each in rows])
            )
            self._predict(row, status, list(awaited), why)
        elif needs_a_plan:
            self._rehearse(self._planner.work_for(row, status))
        else:
            self._claim(row, self._listed.files_of(row))
            self._leave_stale(row, status) if status.is_stale else self.found.skipped.append(row)

    def _leave_stale(self, row: Row, status: Status) -> None:
        self.found.left.append(ToMake(row, why_stale(status), buys=False, stays=True))

    def _predict(self, row: Row, status: Status, awaited: Sequence[str], why: Message) -> None:
        """Predict the work for a row whose inputs are not made yet, assuming that they will come out changed."""
        if row.is_export:
            self._planner.export_call(row, awaited)
        else:
            submission = self._submission(self._planner.work_for(row, status, without=awaited))
            submission.prepare(lambda wanted: True)
            self._purchases.append(submission.wanted[0].purchase)
        self.found.to_make[row] = ToMake(row, why, buys=not row.is_export)

    def _rehearse(self, work: Work) -> None:
        row, submission = work.row, self._submission(work)
        self._claim(row, [str(wanted.asset.path) for wanted in work.plan.wanted])
        decided = submission.decide_without_storing()
        self.found.work[row] = replace(work, plan=replace(work.plan, wanted=submission.wanted))
        for decision in decided:
            checks.check_replaceable(decision)
        self._purchases += [decision.wanted.purchase for decision in decided if decision.costs]
        actions = [decision.action for decision in decided]
        if "hold" in actions:
            self.found.held.append(row)
        if not all(decision.changes_nothing for decision in decided):
            buys = any(decision.costs for decision in decided)
            self.found.to_make[row] = ToMake(row, why_stale(work.status), buys, is_held="hold" in actions)
        elif work.status.locked and work.status.needs_making and "keep" not in actions:
            self._leave_stale(row, work.status)
        else:
            self.found.skipped.append(row)

    def _submission(self, work: Work) -> Submission:
        return Submission(self._service, self._planner.settings, work.plan)

    def _claim(self, row: Row, paths: Sequence[str]) -> None:
        for path in paths:
            if (other := self._owners.setdefault(on_any_disk(path), row.number)) != row.number:
                raise Refusal("lists.same_as_row", number=other, path=path)

    def with_remarks(self) -> Survey:
        found = self.found
        if found.held:
            found.remarks.append(msg("lists.held_rows", rows=[row.number for row in found.held]))
        for purchases in by_provider(self._purchases):
            self._remark_on_spending(purchases)
        return found

    def _remark_on_spending(self, purchases: Sequence[Purchase]) -> None:
        endpoint, models = purchases[0].endpoint, [purchase.generation.request.model for purchase in purchases]
        name, count, remarks = endpoint.name, len(models), self.found.remarks
        with self._service.database.reading() as tables:
            left = allowance.left(tables, endpoint)
            expected = expected_costs(tables, purchases)
        prices = [each for each in expected if each and each.currency == endpoint.currency]
        cost = Cost(sum((price.amount for price in prices), Decimal(0)), endpoint.currency)
        if len(prices) == count:
            remarks.append(msg("lists.would_cost", name=name, count=count, cost=cost))
            self.found.cost[cost.currency] = self.found.cost.get(cost.currency, Decimal(0)) + cost.amount
        elif paid := sum(map(endpoint.charges_for, models)):
            remarks.append(msg("lists.would_buy", name=name, count=paid))
        else:
            remarks.append(msg("lists.would_be_free", name=name, count=count))
        count = endpoint.count_limited(models)
        if left.images_today is not None and count > left.images_today:
            remarks.append(msg("lists.beyond_today", name=name, left=left.images_today, wanted=count, step=MAX_IMAGES))
        if left.budget and endpoint.monthly_budget is not None and cost.amount > left.budget.amount:
            budget = Cost(endpoint.monthly_budget, endpoint.currency)
            remarks.append(msg("call.budget", name=name, left=left.budget, budget=budget))
