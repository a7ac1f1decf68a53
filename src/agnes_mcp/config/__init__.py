"""Settings, keys and presets, read afresh for every call."""
