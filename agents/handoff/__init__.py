"""Continuing a session with another agent."""
