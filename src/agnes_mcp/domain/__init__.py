"""The immutable values that pass between the layers. `Generation`, `Asset` and `Batch` are also the stored format."""

from agnes_mcp.domain.ask import Ask
from agnes_mcp.domain.asset import (
    Asset,
    AssetSource,
    AssetState,
    Combination,
    Encoding,
    GivenFile,
    Member,
    Original,
    Pack,
    SourceFile,
)
from agnes_mcp.domain.connection import (
    MAX_IN_FLIGHT,
    Connection,
    Dialogue,
    Endpoint,
    HttpReply,
    HttpRequest,
    Route,
    Subscription,
    Upload,
    WorkflowFile,
)
from agnes_mcp.domain.file import MEDIA_TYPES, Content, Destination, FileFormat, Format, ImageFile
from agnes_mcp.domain.generation import (
    Assignment,
    Attempt,
    ErrorCode,
    Failure,
    Fallback,
    Generation,
    Pace,
    Phase,
    Receipt,
    Retries,
    Status,
    Task,
    Wait,
)
from agnes_mcp.domain.geometry import Anchor, Box, Insets, Pixels
from agnes_mcp.domain.image import ID, Batch, Entry, Image
from agnes_mcp.domain.layer import FONT_SUFFIXES, PLACES, Layer
from agnes_mcp.domain.lock import NO_PICTURE, OUTDATED, Asked, Locked
from agnes_mcp.domain.money import SMALLEST_AMOUNT, Cost, TokenPrice
from agnes_mcp.domain.request import KEY_COLOURS, KeyColour, ModelSize, Reference, Request
from agnes_mcp.domain.steps import (
    Cell,
    Crop,
    CutOut,
    Fill,
    Icon,
    Layers,
    Pad,
    Paper,
    PixelArt,
    Resize,
    SafeArea,
    Split,
    Steady,
    Step,
    Stitch,
    Stretch,
    Trim,
    Turn,
    Unpack,
)
