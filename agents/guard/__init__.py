"""Runs a command so that none of its descendants outlives it."""
