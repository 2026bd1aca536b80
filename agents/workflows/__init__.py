"""Workflows: their format, and the engine that takes tasks through them."""
