"""Reading and writing files without losing or exposing any."""
