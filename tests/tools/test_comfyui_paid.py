"""ComfyUI workflows that cost money, and the keys in them."""

import errno
import json
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import comfyui
from tests.support.comfyui import API_NODE, Comfy, drawing, node, sampler
from tests.support.user import eventually

KEY = "Zq81mNp0.Xw3vK7aaB4cD5"
KEYED = drawing(sampler=sampler(api_key=KEY))
WITH_AN_API_NODE = drawing(decode=node(API_NODE, "Nano Banana", images=("sampler", 0)))
has_modes = pytest.mark.skipif(sys.platform == "win32", reason="a Windows profile is private as a whole")


@pytest.fixture
def comfy(user):
    with closing(Comfy()) as comfy:
        comfyui.set_up(user, comfy.url, free=drawing(), keyed=KEYED)
        yield comfy


@pytest.mark.parametrize(
    ("graph", "events"),
    [
        (WITH_AN_API_NODE, []),
        (WITH_AN_API_NODE, [["execution_error", {}]]),
        (WITH_AN_API_NODE | {"good": node("X")}, []),
    ],
    ids=["it ran", "it failed", "its prompt is unclear too"],
)
def test_the_set_up_refuses_api_nodes(user, comfy, cli, graph, events):
    comfy.events = events
    comfy.take(graph)
    assert "It has API nodes: decode (Nano Banana)" in cli("comfyui", "banana").stderr
    assert not (user.state / "workflows/banana.json").exists()


def test_a_file_with_api_nodes_is_never_sent(user, comfy, host):
    comfyui.set_up(user, comfy.url, banana=WITH_AN_API_NODE)
    assert "It has API nodes" in host.generate(model="banana").error["message"]
    assert comfy.graphs == []


def test_doctor_names_a_file_with_api_nodes(user, comfy, cli):
    comfyui.set_up(user, comfy.url, banana=WITH_AN_API_NODE)
    assert "FAIL  comfy: The workflow banana cannot be used. It has API nodes" in cli("doctor").stdout


def test_an_api_node_on_a_branch_that_is_not_run_is_no_obstacle(user, comfy, host):
    comfyui.set_up(user, comfy.url, free=drawing(other=node(API_NODE, images=("decode", 0))))
    assert host.generate(model="free").statuses == ["done"]


def test_the_set_up_says_that_a_key_makes_a_workflow_paid(comfy, cli):
    comfy.take(KEYED)
    assert "counts as paid" in cli("comfyui", "mine").stderr


def test_the_assistant_is_told_which_workflows_are_paid_and_of_their_limit(comfy, host):
    [state] = [each for each in host.call("set_defaults").data["providers"] if each["name"] == "comfy"]
    assert state["paid_models"] == ["keyed"]
    assert state["left"] == {"images_today": 100}


def test_the_daily_limit_counts_and_stops_only_the_paid_workflows(comfy, cli, host):
    cli("config", "set", "providers.comfy.daily_limit", "1")
    host.generate("first", model="free")
    assert host.generate("second", model="keyed").statuses == ["done"]
    assert "daily limit" in host.generate("third", model="keyed").refusal
    assert host.generate("fourth", model="free").statuses == ["done"]


def test_spending_counts_the_paid_workflows_pictures(comfy, cli, host):
    for model in ("free", "keyed"):
        host.generate(model=model)
    assert json.loads(cli("spending", "--json").stdout)["spending"]["unpriced"] == 1


@pytest.mark.parametrize(("model", "is_billed"), [("keyed", True), ("free", False)])
def test_only_a_free_job_is_sent_again_after_an_unclear_answer(user, comfy, host, model, is_billed):
    comfyui.set_up(user, comfy.url, "retries = 1")
    comfy.refusal, comfy.refusal_status = {"error": "gateway timeout"}, 504
    message = host.generate(model=model).error["message"]
    assert ("may have been billed" in message) == is_billed
    assert comfy.refused == (1 if is_billed else 2)


def test_a_user_may_say_that_no_workflow_costs_money(comfy, cli, host):
    cli("config", "set", "providers.comfy.paid", "false")
    comfy.events = [["execution_error", {}]]
    assert "It cost nothing" in host.generate(model="keyed").error["message"]


def test_a_cancel_lets_a_paid_job_that_has_begun_finish(user, comfy, host):
    comfyui.set_up(user, comfy.url, "wait_seconds = 0")
    comfy.is_busy = True
    [image] = host.generate(model="keyed").images
    eventually(lambda: comfy.running)
    host.call("cancel_images", ids=[image["id"]])
    looks = comfy.looks
    eventually(lambda: comfy.looks > looks + 2)
    comfy.is_busy = False
    eventually(lambda: host.record(image["id"])["status"] == "done")
    assert comfy.cancels == 0


@pytest.mark.parametrize(
    "trouble",
    [
        {"events": [["execution_error", {"exception_message": f"401 for {KEY[:-3]}"}]]},
        {"refusal": {"node_errors": {"3": {"errors": [{"message": "Bad value", "details": KEY}]}}}},
        {"refusal": {"error": f"could not pass on {KEY} " + "and so on " * 200}, "refusal_status": 504},
    ],
    ids=["in a node", "in validation", "at a gateway"],
)
def test_a_key_that_an_error_quotes_is_kept_nowhere(user, comfy, host, trouble):
    vars(comfy).update(trouble)
    assert "[key]" in host.generate(model="keyed").error["message"]
    assert user.files_holding(KEY[:12]) == [user.state / "workflows/keyed.json"]


def modes_in(folder):
    return {path.stat().st_mode & 0o777 for path in folder.rglob("*.json")}


@has_modes
def test_the_set_up_saves_workflows_privately_even_in_a_shared_folder(user, comfy, cli):
    cli("config", "set", "providers.comfy.workflows", user.outside)
    for edge in (512, 768):
        comfy.take(drawing(edge))
        cli("comfyui", "mine")
    assert modes_in(user.outside) == {0o600}


@has_modes
def test_workflows_that_were_saved_for_all_to_read_are_made_private(user, comfy, cli):
    user.write(user.state / "workflows/replaced/keyed.json", json.dumps(KEYED))
    for path in (user.state / "workflows").rglob("*.json"):
        path.chmod(0o644)
    cli("defaults")
    assert modes_in(user.state / "workflows") == {0o600}


@has_modes
@pytest.mark.parametrize(("graph", "mode"), [(KEYED, 0o600), (drawing(), 0o644)])
def test_in_the_users_own_folder_only_a_file_with_a_key_is_made_private(user, comfy, cli, graph, mode):
    user.write(user.outside / "theirs.json", json.dumps(graph)).chmod(0o644)
    cli("config", "set", "providers.comfy.workflows", user.outside)
    cli("defaults")
    assert modes_in(user.outside) == {mode}


def test_a_workflow_that_could_not_be_read_is_read_again(comfy, cli, monkeypatch):
    real = Path.read_bytes

    def held_by_another_program(path):
        if path.name == "free.json":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path)

    monkeypatch.setattr(Path, "read_bytes", held_by_another_program)
    assert "Permission denied" in cli("defaults").stdout
    monkeypatch.setattr(Path, "read_bytes", real)
    assert "Permission denied" not in cli("defaults").stdout
