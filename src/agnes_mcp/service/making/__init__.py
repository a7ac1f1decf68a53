"""Buying and building."""
