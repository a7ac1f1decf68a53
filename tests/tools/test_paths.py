"""Pictures and paths as they arrive from chats, shells and file managers."""

import base64
import hashlib
import shlex
import sys
import unicodedata
from pathlib import Path

import pytest

from agnes_mcp.files import paths
from agnes_mcp.files.paths import real_path
from tests.support import pictures

PNG = pictures.png(33, 21)
DIGEST = hashlib.sha256(PNG).hexdigest()
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, or names that Windows forbids")


def read(host, source):
    return host.call("export_image", image=source)


def width_of(host, source):
    return read(host, source).image["width"]


@pytest.mark.parametrize(
    ("on_disk", "given"),
    [
        ("Screenshot 2026-12-31 at 9.15.02\u202fPM.png", "Screenshot 2026-12-31 at 9.15.02 PM.png"),
        ("Shot at 9\u202fPM.png", "@Shot\\ at\\ 9\\ PM.png"),
        ("old logo.png", "@old logo.png"),
        ("old logo.png", '@"old logo.png"'),
        ("old logo.png", "'@old logo.png'"),
        ("old logo.png", "“old logo.png”"),
        ("old logo.png", "<{project}/old logo.png>"),
        ("old logo.png", "& '{project}/old logo.png'"),
        ("old logo.png", "\u202a{project}/old logo.png"),
        ("old logo (1).png", "old\\ logo\\ \\(1\\).png"),
        ("it's.png", "'it'\\''s.png'"),
        ("Bob’s cat.png", "Bob's cat.png"),
        ("封面 图.png", "%E5%B0%81%E9%9D%A2%20%E5%9B%BE.png"),
        ("封面\u3000图.png", "封面 图.png"),
        (unicodedata.normalize("NFD", "été/café.png"), "été/café.png"),
        ("@2x/100%25.png", "'@2x/100%25.png'"),
    ],
)
def test_a_reference_is_found_however_it_arrives(user, host, on_disk, given):
    user.write(on_disk, PNG)
    assert width_of(host, given.replace("{project}", str(user.project))) == 33


def test_an_edit_reads_its_reference_in_the_same_way(user, host):
    user.write("old logo.png", PNG)
    assert host.generate(size="1K", images=["@old logo.png"]).image
    assert user.agnes.seen[0].upload().width == 33


def test_a_path_that_exists_as_written_is_never_read_another_way(user, host):
    user.write("@a.png", PNG)
    user.write("a.png", pictures.png(64, 64))
    assert width_of(host, "@a.png") == 33


def test_two_matches_are_named_and_neither_is_taken(user, host):
    user.write("a\u202fb.png", PNG)
    user.write("a\u00a0b.png", PNG)
    assert "a\\xa0b.png' or '" in read(host, "a b.png").refusal


@posix
def test_a_windows_path_is_read_under_wsl(user, host, monkeypatch):
    monkeypatch.setattr(paths, "WSL_DRIVES", user.project)
    user.write("c/Users/me/a b.png", PNG)
    assert width_of(host, '"C:\\Users\\me\\a b.png"') == 33


@pytest.mark.parametrize("given", ["'{outside}/a b.png'", "@../outside/a b.png", "..%2Foutside%2Fa%20b.png"])
def test_no_other_reading_leads_out_of_the_open_folders(user, host, given):
    user.write(user.outside / "a b.png", PNG)
    assert "outside the folders" in read(host, given.replace("{outside}", str(user.outside))).refusal


@posix
def test_a_lookalike_that_is_a_link_to_the_outside_is_not_taken(user, host):
    (user.project / "a\u202fb.png").symlink_to(user.write(user.outside / "a.png", PNG))
    assert "does not exist" in read(host, "a b.png").refusal


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_bare_base64_is_taken(host, kind, encode):
    assert width_of(host, encode(pictures.encoded(pictures.opened(PNG), kind)).decode()) == 33


@pytest.fixture
def attachment(user):
    return user.write(user.home / ".dsh/attachments/v1/objects" / DIGEST[:2] / DIGEST, PNG)


def test_a_picture_pasted_into_dsh_is_read_by_its_name_or_its_path(host, attachment):
    assert [width_of(host, source) for source in (f"sha256:{DIGEST}", str(attachment))] == [33, 33]


@pytest.mark.parametrize(
    "path",
    [".claude/image-cache/a-chat/1.png", ".codex/generated_images/a-chat/1.png", ".dsh/attachments/v1/files/ab/1.png"],
)
def test_a_picture_that_a_host_keeps_for_its_chat_is_read(user, host, path):
    assert width_of(host, str(user.write(user.home / path, PNG))) == 33


def test_nothing_is_written_among_the_pasted_pictures_even_in_an_allowed_folder(user, host, cli, attachment):
    cli("allow", user.home / ".dsh")
    assert "keeps its chats' pictures" in host.generate(out=str(attachment.with_name("new.png"))).refusal


def test_the_rest_of_a_hosts_folder_stays_closed(user, host):
    assert "outside the folders" in read(host, str(user.write(user.home / ".dsh/private.png", PNG))).refusal


def test_over_http_pasted_pictures_are_closed(connect, attachment):
    assert "No pasted picture" in read(connect(remote=True), f"sha256:{DIGEST}").refusal


@pytest.mark.parametrize(
    "out",
    [
        "@art/new.png",
        "$HOME/a.png",
        "%USERPROFILE%/a.png",
        "${workspaceFolder}/",
        "art/@x",
        "{title}.png",
        "{folder}/a.png",
    ],
)
def test_a_destination_with_something_left_unfilled_is_refused(user, host, out):
    assert "fill" in host.generate(out=out).refusal
    assert list(user.project.iterdir()) == []


@pytest.mark.parametrize("out", ["@scope/a.png", "logo@2x.png", "@2x.png", "[id]/a.png"])
def test_a_destination_that_only_looks_odd_is_written(user, host, out):
    (user.project / "@scope").mkdir()
    assert host.generate(provider="placeholder", size="32x32", out=out).image["relative_path"] == out


def suggested(result):
    return shlex.split(result.refusal.partition("agnes-mcp allow ")[2], posix=sys.platform != "win32")[0].strip('"')


@pytest.mark.parametrize("out", ["new/deeper/a.png", "new", "v1.2/"])
def test_the_folder_that_a_refusal_names_can_be_allowed_and_then_serves(user, host, cli, out):
    call = {"provider": "placeholder", "size": "32x32", "out": f"{user.outside}/{out}"}
    assert cli("allow", suggested(host.generate(**call))).exit_code == 0
    assert host.generate(**call).image


def test_a_refusal_names_the_folder_of_a_file_without_an_extension(user, host):
    assert suggested(read(host, str(user.write(user.outside / "photo", PNG)))) == str(user.outside)


def test_a_refusal_names_a_whole_repository(user, host):
    user.write(user.outside / ".git/HEAD", "")
    assert suggested(read(host, str(user.write(user.outside / "src/img/a.png", PNG)))) == str(user.outside)


def test_a_refusal_does_not_ask_for_the_home_folder_to_reach_a_new_one(user, host):
    assert "agnes-mcp allow" not in host.generate(out=str(user.home / "new/a.png")).refusal


@posix
def test_a_folders_name_stays_text_in_the_suggested_command(user, host):
    photo = user.write(user.outside / "$(date)" / "a.png", PNG)
    assert read(host, str(photo)).refusal.endswith(f"allow '{photo.parent}'")


def test_a_refusal_names_the_variable_when_allow_would_not_help(user, host):
    user.env["AGNES_MCP_ALLOWED_DIRS"] = str(user.project)
    assert f"add {user.outside} to AGNES_MCP_ALLOWED_DIRS" in read(host, str(user.outside / "a.png")).refusal


@pytest.mark.parametrize(("found", "plain"), [(r"\\?\C:\a\b", r"C:\a\b"), (r"\\?\UNC\nas\a\b", r"\\nas\a\b")])
def test_a_folder_that_is_made_while_it_is_looked_up_keeps_its_path(monkeypatch, found, plain):
    with monkeypatch.context() as patched:
        patched.setattr("os.path.realpath", lambda path: found)
        result = real_path(Path(plain))
    assert result == Path(plain)
