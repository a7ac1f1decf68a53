"""Remembering which project was copied from which."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from agnes_mcp.store import Database, rows

ORIGINAL, COPY = Path("/work/Shop"), Path("/work/Shop-Copy")


@pytest.fixture
def origins(tmp_path):
    with closing(Database(tmp_path / "history.db")) as database, database.writing() as tables:
        tables.origins.save(COPY, {ORIGINAL: 5})
        yield tables.origins


@pytest.fixture(params=["win32", "darwin"])
def _a_system_that_ignores_case(request, monkeypatch):
    monkeypatch.setattr(rows, "sys", SimpleNamespace(platform=request.param))


@pytest.mark.usefixtures("_a_system_that_ignores_case")
def test_a_copy_keeps_its_origin_in_any_letter_case(origins):
    assert origins.of(Path("/work/shop-copy")) == {ORIGINAL: 5}


@pytest.mark.usefixtures("_a_system_that_ignores_case")
def test_an_origin_keeps_its_copies_in_any_letter_case(origins):
    assert origins.copies_of(Path("/work/SHOP")) == [COPY]


@pytest.mark.usefixtures("_a_system_that_ignores_case")
def test_the_earliest_parting_counts_whatever_the_letter_case(origins):
    origins.save(Path("/work/shop-copy"), {ORIGINAL: 9})
    assert origins.of(Path("/work/shop-copy")) == {ORIGINAL: 5}


def test_on_linux_another_letter_case_is_another_project(origins, monkeypatch):
    monkeypatch.setattr(rows, "sys", SimpleNamespace(platform="linux"))
    assert origins.of(Path("/work/shop-copy")) == {}
