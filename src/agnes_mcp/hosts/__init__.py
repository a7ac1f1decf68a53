"""Setting up MCP hosts, and moving in from the DSH plugins."""
