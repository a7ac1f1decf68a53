"""Files coming out: the provider's original, kept unchanged, and the outputs that are made from it."""

from agnes_mcp.outputs import views
from agnes_mcp.outputs.destinations import Out, apart, check_free, inherited_format, parse_out
from agnes_mcp.outputs.masters import Unmade, cut_out, is_more_than_the_original, master_of
from agnes_mcp.outputs.originals import (
    MAX_FILE_BYTES,
    ORIGINAL_NAME,
    image_at,
    is_intact,
    is_present,
    keep_original,
    keep_unreadable,
    read_first,
    salvage,
)
from agnes_mcp.outputs.pipeline import (
    Rendering,
    Staged,
    Written,
    as_generated,
    beside,
    preview_of,
    render,
    stage,
    would_change,
)
from agnes_mcp.outputs.views import View

__all__ = [
    "MAX_FILE_BYTES",
    "ORIGINAL_NAME",
    "Out",
    "Rendering",
    "Staged",
    "Unmade",
    "View",
    "Written",
    "apart",
    "as_generated",
    "beside",
    "check_free",
    "cut_out",
    "image_at",
    "inherited_format",
    "is_intact",
    "is_more_than_the_original",
    "is_present",
    "keep_original",
    "keep_unreadable",
    "master_of",
    "parse_out",
    "preview_of",
    "read_first",
    "render",
    "salvage",
    "stage",
    "views",
    "would_change",
]
