"""Retries and pacing, through the real runner on a simulated clock."""

import itertools
from pathlib import Path
from unittest import mock

import httpx
import pytest

from agnes_mcp.providers import kinds
from benchmarks import pacing
from tests.support.simulation import Simulation, picture

pytestmark = pytest.mark.usefixtures("user")


def error(status, message="no", **headers):
    return httpx.Response(status, json={"error": {"message": message}}, headers=headers)


def scripted(answers, *, after=0, **arguments):
    """The answers in turn, and then pictures."""
    simulation, answers = Simulation(), iter(answers)

    async def respond(request):
        await simulation.clock.sleep(after)
        if isinstance(answer := next(answers, None), Exception):
            raise answer
        return (
            httpx.Response(answer.status_code, content=answer.content, headers=answer.headers)
            if answer
            else await picture(request)
        )

    return simulation.run(respond, **arguments), simulation.times


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


UNCLEAR = [httpx.ReadError("cut"), error(504), error(524), httpx.Response(200, content=b"\x89PNG half")]


@pytest.mark.parametrize("provider", ["agnes", "relay"])
@pytest.mark.parametrize("answer", [error(401), error(402), error(400, "content policy"), error(400)], ids=str)
def test_a_refusal_is_never_repeated(provider, answer):
    [job], times = scripted([answer], provider=provider)
    assert (job.status, job.error.may_be_billed, len(times)) == ("failed", False, 1)
    assert "It cost nothing." in job.error.message


@pytest.mark.parametrize("answer", [httpx.ConnectError("refused"), error(408), error(500), error(503)], ids=str)
def test_what_was_surely_not_made_is_retried_with_a_doubling_delay(answer):
    [job], times = scripted(itertools.repeat(answer), provider="relay")
    assert (job.error.may_be_billed, "tried 4 times" in job.error.message) == (False, True)
    assert gaps(times) == pytest.approx([1.5 * 1.125, 3 * 1.125, 6 * 1.125], rel=0.12)


@pytest.mark.parametrize("answer", UNCLEAR, ids=str)
def test_a_paid_image_is_never_sent_again_after_an_unclear_failure(answer):
    [job], times = scripted([answer], provider="relay")
    assert (job.status, job.error.may_be_billed, len(times)) == ("failed", True, 1)
    assert "may have been billed" in job.error.message


@pytest.mark.parametrize("answer", UNCLEAR, ids=str)
def test_a_free_image_is_sent_again_after_an_unclear_failure(answer):
    [job], _ = scripted([answer])
    assert (job.status, len(job.attempts)) == ("done", 2)


def test_a_task_is_reported_and_never_resubmitted():
    [job], times = scripted([httpx.Response(200, json={"task_id": "task_42", "status": "pending"})])
    assert ("task_42" in job.error.message, len(times)) == (True, 1)


def test_a_full_queue_is_waited_for_whatever_retries_says(user):
    user.configure("retries = 0")
    [job], times = scripted([error(503, "image queue is full")] * 7, provider="relay")
    assert (job.status, len(times), max(gaps(times))) == ("done", 8, pytest.approx(30))


def test_a_busy_provider_is_given_up_on_after_ten_minutes():
    [job], times = scripted(itertools.repeat(error(503, "队列已满")))
    assert (job.error.code, 570 <= times[-1] <= 601) == ("busy", True)


def test_retry_after_is_obeyed():
    _, times = scripted([error(429, **{"retry-after": "42"})], provider="relay")
    assert gaps(times) == pytest.approx([42], abs=0.1)


def test_a_wait_of_hours_is_reported_instead():
    [job], times = scripted([error(429, **{"retry-after": "7200"})], provider="relay")
    assert ("120 minutes" in job.error.message, len(times)) == (True, 1)


def test_a_bare_429_from_agnes_rests_the_whole_tier(user):
    _, times = scripted([error(429)] * 8, subjects=list("abcdefghi"))
    assert [round(at) for at in times] == [0] * 8 + [60] * 9


@pytest.mark.parametrize(
    ("table", "key", "size", "first_minute"),
    [
        ("", "sk-1", "2K", 5),
        ("", "sk-1", "4K", 1),
        ("", "cpk-1", "2K", 12),
        ('plan = "enterprise"', "sk-1", "2K", 12),
        ("rpm = 3", "cpk-1", "1K", 3),
    ],
)
def test_agnes_is_paced_by_plan_and_tier(user, table, key, size, first_minute):
    user.configure(agnes=table)
    user.env["AGNES_API_KEY"] = key
    jobs, times = scripted([], size=size, subjects=list("abc"), count=4 if first_minute > 1 else 1)
    assert ({job.status for job in jobs}, sum(at < 60 for at in times)) == ({"done"}, first_minute)


def test_at_most_eight_requests_run_at_once():
    _, times = scripted([], after=10, provider="relay", subjects=list("abcde"), count=4)
    assert [round(at) for at in times] == [0] * 8 + [10] * 8 + [20] * 4


def test_a_mistake_of_our_own_fails_one_image_and_no_other(monkeypatch):
    real = kinds.pace
    monkeypatch.setattr(
        kinds, "pace", lambda request, to: {}["tier"] if request.prompt[0] == "x" else real(request, to)
    )
    (broken, fine), _ = scripted([], provider="relay", subjects=["x", "y"])
    assert (broken.error.code, broken.error.may_be_billed, fine.status) == ("interrupted", False, "done")


@pytest.mark.parametrize("refusals", [2, 10**6], ids=["for a moment", "for good"])
def test_a_folder_that_refuses_the_rename_does_not_cost_the_image(user, monkeypatch, refusals):
    real, left = Path.rename, iter(range(refusals))

    def rename(source, target):
        if target.parent == user.output and next(left, None) is not None:
            raise PermissionError("a virus scanner has it open")
        return real(source, target)

    monkeypatch.setattr("os.link", mock.Mock(side_effect=OSError))
    monkeypatch.setattr("agnes_mcp.files.atomic.time", mock.Mock())
    monkeypatch.setattr(Path, "rename", rename)
    [job], _ = scripted([], provider="relay")
    assert job.original.path.parent == (user.output if refusals == 2 else user.state / "images")
    assert list(user.root.rglob("*.part")) == []


def test_thirty_images_arrive_on_a_bad_day_without_a_429(user):
    user.configure(agnes="")
    jobs, provoked, took, least = pacing.simulate(seed=0)  # in which one image is refused seven times running
    assert ([job.status for job in jobs], provoked) == (["done"] * 30, 0)
    assert took <= 1.15 * least  # simulated seconds
