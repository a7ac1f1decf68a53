"""Everything that needs Pillow."""
