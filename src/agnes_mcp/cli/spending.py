"""The command that tells what was spent."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from agnes_mcp.cli.common import json_option, print_json, print_table, service, words
from agnes_mcp.messages import Message, msg, sentences

if TYPE_CHECKING:
    from agnes_mcp.runner.allowance import Allowance
    from agnes_mcp.service.library.spending import Spending


@click.command()
@click.option("--since", help="An ISO date, today, yesterday, or an age such as 7d. By default, this month.")
@click.option("--until", help="As --since; a date includes that day.")
@click.option("--project", is_flag=True, help="Only for this project.")
@json_option
def spending(as_json: bool, **options: Any) -> None:
    """Total what images have cost, by provider, model and project."""
    from agnes_mcp.service.arguments import Search
    from agnes_mcp.service.library import history

    spent = history.spent(service(), Search.read(options))
    if as_json:
        print_json(spent)
        return
    period = msg("cli.spent_in_all") if options["since"] or options["until"] else msg("cli.spent_this_month")
    print_table([_row(period, spent.spending)])
    _print_part(msg("cli.by_provider"), spent.by_provider)
    _print_part(msg("cli.by_model"), spent.by_model)
    _print_part(msg("cli.by_project"), spent.by_project)
    if spent.spending.unpriced:
        click.echo(f"\n{words(msg('cli.set_a_price'))}")


def _print_part(title: Message, totals: "Mapping[str, Spending]") -> None:
    if totals:
        click.echo(f"\n{words(title)}")
        print_table([_row(name or msg("cli.none"), spent) for name, spent in totals.items()], "  ")


def _row(name: Message | str, spent: "Spending") -> tuple[Message | str, ...]:
    from agnes_mcp.domain import Cost

    parts: list[Message | str] = [str(Cost(amount, currency)) for currency, amount in spent.cost.items()]
    if spent.unpriced:
        parts.append(msg("cli.unpriced", count=spent.unpriced))
    if spent.may_be_billed:
        parts.append(msg("cli.may_be_billed", count=spent.may_be_billed))
    return name, msg("cli.images_made", count=spent.images), msg("cli.listed", parts=parts)


def what_is_left(left: "Allowance") -> Message | None:
    parts = (
        None if left.images_today is None else msg("cli.left_today", count=left.images_today),
        msg("cli.left_this_month", cost=left.budget) if left.budget else None,
        left.doubt,
    )
    return sentences(*parts) if any(parts) else None


COMMANDS = (spending,)
