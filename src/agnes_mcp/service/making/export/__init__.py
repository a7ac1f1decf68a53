"""New files from existing pictures, at no cost."""

from agnes_mcp.service.making.export.writing import Outline, export, outline

__all__ = ["Outline", "export", "outline"]
