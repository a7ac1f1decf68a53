"""Installs outside the checkout. These download packages, and take the committed state of the repository."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import httpx2
import pytest

from tests.conftest import REAL_ENVIRONMENT
from tests.support import pictures
from tests.support.user import REPOSITORY

pytestmark = pytest.mark.timeout(600)

SYSTEMS = {
    "x86_64-pc-windows-msvc": None,
    "aarch64-pc-windows-msvc": None,
    "x86_64-manylinux_2_28": None,
    "aarch64-manylinux_2_28": None,
    "aarch64-apple-darwin": "11.0",
    "x86_64-apple-darwin": "12.0",
}
WITHOUT_WHEELS = {("aarch64-pc-windows-msvc", "3.11")}


@pytest.fixture
def build(user):
    """Runs a packaging tool, with this machine's settings for the package index."""
    if not shutil.which("uv"):
        pytest.skip("needs uv on PATH")

    def run(*command, **variables):
        env = REAL_ENVIRONMENT | variables
        ran = subprocess.run(command, env=env, cwd=user.root, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    run("git", "clone", "--quiet", REPOSITORY, "checkout")
    return run


def assert_it_works(user, command):
    assert user.host([command]).generate(size="1200x630", out="hero.webp").previews
    assert pictures.opened(user.project / "hero.webp").size == (1200, 630)
    assert user.host([command]).read("ui://agnes/card.html")["text"].startswith("<!doctype html>")
    origin, _, token = (
        user.spawn("console", "--port", "0", "--no-browser", command=command)
        .stdout.readline()
        .strip()
        .partition("?token=")
    )
    with httpx2.Client(base_url=origin, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as console:
        assert [console.get(path).status_code for path in ("", "console/views/create.js", "words/zh.json")] == [200] * 3
        assert len(console.get("api/history").json()["images"]) == 1
    assert json.loads(user.run("install", "cursor", "--print", command=command).stdout)["mcpServers"]["agnes"][
        "command"
    ] == str(command)
    assert user.run("install", "dsh", command=command).returncode == 0
    installed = {path.name for path in (user.home / ".dsh/node_modules/agnes-mcp-dsh").iterdir()}
    assert installed >= {"package.json", "index.js", "client.js", "tools.json", "page"}
    assert (user.home / ".agents/skills/agnes-images/SKILL.md").exists()


def scripts(folder):
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed(user, build, installer, source):
    package, folder = f"git+{(user.root / 'checkout').as_uri()}", scripts(user.root / "env")
    if source == "wheel":
        build("uv", "build", "checkout", "--out-dir", "dist")
        [package] = user.root.glob("dist/*.whl")
    build(sys.executable, "-m", "venv", "env")
    build(*((folder / "pip", "install") if installer == "pip" else ("uv", "pip", "install", "-p", "env")), package)
    shutil.rmtree(user.root / "checkout", ignore_errors=True)
    assert_it_works(user, shutil.which("agnes-mcp", path=folder))


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14", "3.15"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_dependency_has_a_wheel(build, system, python):
    if (system, python) in WITHOUT_WHEELS:
        pytest.skip("the manual does not claim this pair")
    oldest_macos = {"MACOSX_DEPLOYMENT_TARGET": SYSTEMS[system]} if SYSTEMS[system] else {}
    target = ("--python-platform", system, "--python-version", python)
    build("uv", "pip", "compile", REPOSITORY / "pyproject.toml", "--only-binary", ":all:", *target, **oldest_macos)


def test_the_bundle_validates_packs_and_runs(user, build):
    if not shutil.which("mcpb"):
        pytest.skip("needs mcpb on PATH")
    user.write(user.root / "checkout/.venv/big", "not for the bundle")
    build("mcpb", "validate", "checkout/manifest.json")
    build("mcpb", "pack", "checkout", "agnes.mcpb")
    with zipfile.ZipFile(user.root / "agnes.mcpb") as bundle:
        assert {name.partition("/")[0] for name in bundle.namelist()} == {
            "src",
            "manifest.json",
            "pyproject.toml",
            "README.md",
            "LICENSE",
        }
        bundle.extractall(folder := user.root / "bundle")
    build("uv", "sync", "--project", folder)
    launch = json.loads((folder / "manifest.json").read_text("utf-8"))["server"]["mcp_config"]
    answers = {"${user_config.api_key}": user.env.pop("AGNES_API_KEY"), "${user_config.output_dir}": "~/chosen"}
    env = {**user.env, "UV_NO_SYNC": "1"} | {name: answers[value] for name, value in launch["env"].items()}
    command = [launch["command"], *(word.replace("${__dirname}", str(folder)) for word in launch["args"])]
    assert user.host(command, env=env, cwd=folder).generate(out="a.png").image["path"] == str(
        user.home / "chosen/a.png"
    )
