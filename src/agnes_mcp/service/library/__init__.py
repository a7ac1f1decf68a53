"""The images that exist: finding, showing and deleting them."""
