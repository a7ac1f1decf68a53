"""From a call's arguments to the files that it wants. Whatever the arguments alone rule out is refused here.

`generating` takes a call apart (`parts`), and for each part settles what it leaves open (`options`), its `pictures`,
any `regions` and `key_colour`, the model's `limits`, and the files' `naming`. `redoing` picks stored requests
instead, for the `redo_planner`, and `exporting` buys nothing.
"""

from agnes_mcp.service.making.planning.exporting import ExportPlan, plan_export
from agnes_mcp.service.making.planning.generating import plan
from agnes_mcp.service.making.planning.plans import Plan
from agnes_mcp.service.making.planning.redoing import plan_another_try, plan_redo

__all__ = ["ExportPlan", "Plan", "plan", "plan_another_try", "plan_export", "plan_redo"]
