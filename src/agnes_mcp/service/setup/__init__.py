"""Settings, keys, defaults and presets, and checking that they work."""
