"""What `doctor` says about each host that has an entry."""

from pathlib import Path

from agnes_mcp.errors import Refusal
from agnes_mcp.hosts import launch
from agnes_mcp.hosts.dsh import package
from agnes_mcp.hosts.dsh.patch import PatchFile
from agnes_mcp.hosts.install import Host, cause_of, known
from agnes_mcp.hosts.skill import SkillCopy
from agnes_mcp.messages import msg
from agnes_mcp.service.setup.doctor import Check


def examine() -> list[Check]:
    checks = []
    for name, host in known().items():
        try:
            if command := host.command():
                checks.append(_check_entry(host, command))
            if host.uses_plugin:
                checks += [_check_added_plugin(host, *added) for added in package.added_to_profiles().items()]
        except (ValueError, RecursionError) as error:
            checks.append(Check(name, False, msg("hosts.unreadable", path=host.path, cause=cause_of(error))))
        except Refusal as refusal:
            checks.append(Check(name, False, refusal.message))
    return checks


def _check_entry(host: Host, command: list[str]) -> Check:
    name, fix = host.name, msg("hosts.run", name=host.name)
    if not launch.starts_this_installation(command):
        other = msg("hosts.other") if launch.program(command[0]) else msg("hosts.absent")
        return Check(name, False, msg("hosts.points_away", path=host.path, other=other, command=command[0], fix=fix))
    here = msg("hosts.points_here", path=host.path)
    if host.uses_plugin and PatchFile.package_in(host.text()) != package.NAME:
        return Check(name, True, msg("hosts.plain", here=here))
    if host.uses_plugin and (state := package.difference(package.folder())):
        return Check(name, False, msg("hosts.bad_plugin", here=here, folder=package.folder(), state=state, fix=fix))
    if host.args and "--workspace" not in command:
        return Check(name, True, msg("hosts.no_workspace", here=here, fix=fix))
    if host.skills and SkillCopy(host.skills).state() in ("absent", "outdated"):
        return Check(name, True, msg("hosts.no_skill", here=here, fix=fix))
    return Check(name, True, here)


def _check_added_plugin(dsh: Host, profile: str, copy: Path) -> Check:
    if state := package.difference(copy):
        return Check("dsh", False, msg("hosts.bad_added_plugin", folder=copy, state=state, profile=profile))
    if dsh.command() and PatchFile.package_in(dsh.text()) != package.NAME:
        return Check("dsh", False, msg("hosts.added_but_plain", profile=profile))
    if not dsh.command() and not launch.program("agnes-mcp"):
        return Check("dsh", False, msg("hosts.added_without_command", profile=profile))
    return Check("dsh", True, msg("hosts.added_plugin", profile=profile))
