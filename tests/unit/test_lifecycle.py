import re
from pathlib import Path

import pytest

from agnes_mcp.domain import Delivery, Job, Request
from agnes_mcp.store import lifecycle
from tests.support.user import REPOSITORY


def test_a_step_that_is_not_in_the_life_cycle_is_refused():
    job = Job(request=Request(provider="a", model="b", prompt="c"), delivery=Delivery(output_dir=Path()))
    with pytest.raises(ValueError, match="from queued to done"):
        lifecycle.finish(job)


def test_no_other_module_changes_a_phase():
    sources = (REPOSITORY / "src").rglob("*.py")
    changing = [path.name for path in sources if re.search(r"replace\([^)]*\bphase=", path.read_text("utf-8"))]
    assert changing == ["lifecycle.py"]


def test_the_diagram_shows_only_steps_that_exist():
    drawn = re.findall(r"^ +(\w+) --> (\w+)", (REPOSITORY / "docs/architecture.md").read_text("utf-8"), re.MULTILINE)
    assert {phase for step in drawn for phase in step} == set(lifecycle.NEXT)
    assert [(start, end) for start, end in drawn if end not in lifecycle.NEXT[start]] == []
