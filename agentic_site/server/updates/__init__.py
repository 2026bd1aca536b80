"""Checks for newer versions of the app and the agents, only when a person asks, and upgrades the app."""
