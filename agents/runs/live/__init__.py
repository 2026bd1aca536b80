"""Agents that stay up between turns, with the commands that they have left running."""
