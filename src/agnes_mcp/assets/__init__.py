"""Files coming out: the provider's original, kept unchanged, and the outputs that are made from it."""

from agnes_mcp.assets import views
from agnes_mcp.assets.destinations import Out, check_free, inherited_format, parse_out, unique_names
from agnes_mcp.assets.masters import Unmade, cut_out, is_more_than_the_original, master_of
from agnes_mcp.assets.originals import (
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
from agnes_mcp.assets.pipeline import (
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
from agnes_mcp.assets.views import View

__all__ = [
    "MAX_FILE_BYTES",
    "ORIGINAL_NAME",
    "Out",
    "Rendering",
    "Staged",
    "Unmade",
    "View",
    "Written",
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
    "unique_names",
    "views",
    "would_change",
]
