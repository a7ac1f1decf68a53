"""The `agnes-mcp` command. Each command imports what it needs when it runs, so that help and start-up stay quick."""
