"""Wire formats and model abilities. Nothing here does I/O."""
