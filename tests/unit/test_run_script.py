"""run.py, with stand-ins for the installers."""

import importlib.util
import os
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("run", Path(__file__).parents[2] / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    root = tmp_path / "张三"
    (root / ".venv/bin").mkdir(parents=True)
    (root / ".venv/bin/pip").touch()
    (root / "pyproject.toml").touch()
    for name, value in {"ROOT": root, "ENVIRONMENT": root / ".venv", "SCRIPTS": root / ".venv/bin"}.items():
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(module, "uv_install", list)
    monkeypatch.setattr(module, "succeeds", lambda *command: True)
    return module


@pytest.fixture
def link(run, tmp_path):
    """As uv leaves it: one file with the copy in its cache."""
    (tmp_path / "cached.pth").write_text(str(run.ROOT / "src"), "utf-8")
    installed = run.ENVIRONMENT / "lib/site-packages/_editable_impl_agnes_image_mcp.pth"
    installed.parent.mkdir(parents=True)
    os.link(tmp_path / "cached.pth", installed)
    return installed


def test_the_source_is_found_whatever_the_code_page(run, link):
    run.install("")
    assert (link.parent / link.read_text("ascii")).resolve() == (run.ROOT / "src").resolve()


def test_uvs_cache_stays_right_for_other_environments(run, link, tmp_path):
    run.install("")
    assert (tmp_path / "cached.pth").read_text("utf-8") == str(run.ROOT / "src")
