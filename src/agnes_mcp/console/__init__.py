"""The web front: a page on loopback and the API behind it."""
