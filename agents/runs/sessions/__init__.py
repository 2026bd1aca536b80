"""Conversations with one agent in one folder."""
