"""The skill's copy, which several hosts and projects share."""

import pytest

from agnes_mcp.hosts import skill

OURS = skill.text()


@pytest.fixture
def copy(user):
    return user.home / ".agents/skills/agnes-images/SKILL.md"


@pytest.fixture
def newer_product(user, monkeypatch):
    return lambda: monkeypatch.setattr(skill, "SOURCE", user.write(user.outside / "SKILL.md", f"{OURS}More.\n"))


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        *((name, [".agents"]) for name in ("dsh", "codex", "cursor", "vscode", "gemini", "opencode")),
        ("claude-code", [".claude"]),
        ("claude-desktop", []),
    ],
)
def test_it_goes_where_the_host_looks_and_leaves_with_it(user, cli, name, folders):
    cli("install", name)
    assert list(user.home.rglob("SKILL.md")) == [user.home / top / "skills/agnes-images/SKILL.md" for top in folders]
    cli("install", name, "--remove")
    assert list(user.home.rglob("agnes-images")) == []


def test_printing_installs_nothing(cli, copy):
    cli("install", "codex", "--print")
    assert not copy.exists()


def test_it_leaves_with_the_last_host(cli, copy):
    cli("install", "dsh")
    cli("install", "codex")
    cli("install", "dsh", "--remove")
    assert copy.exists()
    cli("install", "codex", "--remove")
    assert not copy.exists()


def test_it_stays_while_another_project_has_an_entry(user, cli, copy, monkeypatch):
    cli("install", "opencode")
    monkeypatch.chdir(user.outside)
    cli("install", "opencode")
    cli("install", "opencode", "--remove")
    assert copy.exists()


def test_a_project_that_was_deleted_does_not_keep_it(user, cli, copy, monkeypatch):
    cli("install", "opencode")
    (user.project / "opencode.json").unlink()
    monkeypatch.chdir(user.outside)
    cli("install", "codex")
    cli("install", "codex", "--remove")
    assert not copy.exists()


def test_an_older_copy_is_reported_and_then_refreshed(cli, copy, newer_product):
    cli("install", "codex")
    newer_product()
    assert "Run: agnes-mcp install codex" in cli("doctor").stdout
    cli("install", "codex")
    assert copy.read_text("utf-8").endswith("More.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_it_unchanged_on_windows_is_no_edit(user, cli, copy, newer_product, encoding):
    cli("install", "codex")
    user.write(copy, OURS.replace("\n", "\r\n").encode(encoding))
    newer_product()
    cli("install", "codex")
    assert copy.read_text("utf-8").endswith("More.\n")


@pytest.mark.parametrize("options", [[], ["--remove"]])
def test_a_copy_that_was_edited_stays(user, cli, copy, options):
    cli("install", "codex")
    user.write(copy, edited := f"{OURS}Always use our brand's teal.\n")
    assert "so it stays" in cli("install", "codex", *options).stderr
    assert copy.read_text("utf-8") == edited


def test_an_empty_file_is_no_edit(user, cli, copy):
    user.write(copy, "")
    cli("install", "codex")
    assert copy.read_text("utf-8") == OURS


def test_a_skill_that_cannot_be_written_leaves_the_entry_and_says_so(user, cli):
    user.write(user.home / ".agents", "a file")
    assert "The entry is in order, but the skill is not" in cli("install", "codex").stderr
    assert "agnes" in (user.home / ".codex/config.toml").read_text("utf-8")
