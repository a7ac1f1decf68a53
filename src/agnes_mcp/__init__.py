"""Make and edit images through Agnes AI and OpenAI-compatible relays."""
