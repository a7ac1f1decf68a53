"""From a call's arguments to a checked plan. Whatever the arguments alone rule out is refused here.

`plans` takes the call apart (`parts`), and for each part settles what it leaves open (`inheritance`), any region or
extension (`patching`) and any `key_colour`. `redoing` starts from stored requests instead.
"""

from agnes_mcp.service.making.planning.plans import Plan, plan
from agnes_mcp.service.making.planning.redoing import plan_another_try, plan_redo

__all__ = ["Plan", "plan", "plan_another_try", "plan_redo"]
