"""What the HTTP providers have in common."""

import base64
from collections.abc import Mapping
from typing import Any

from agnes_mcp.domain import Connection, HttpRequest, Upload
from agnes_mcp.net.addresses import route


def credentials(connection: Connection) -> dict[str, str]:
    header, key = connection.endpoint.auth_header, connection.key
    if not key:
        return {}
    return {header: f"Bearer {key}" if header.lower() == "authorization" else key}


def post_json(connection: Connection, path: str, body: Mapping[str, Any]) -> HttpRequest:
    return HttpRequest(url=route(connection.endpoint.base_url, path), headers=credentials(connection), json=body)


def list_models(connection: Connection) -> HttpRequest:
    return HttpRequest(
        method="GET", url=route(connection.endpoint.base_url, "/models"), headers=credentials(connection)
    )


def data_uri(upload: Upload) -> str:
    return f"data:{upload.media_type};base64,{base64.b64encode(upload.data).decode()}"


def given(**fields: Any) -> dict[str, Any]:
    """Only what was asked for: both services answer 400 to fields that they do not expect."""
    return {name: value for name, value in fields.items() if value is not None}
