"""The MCP front: tools, resources and the prompt, over stdio or HTTP."""
