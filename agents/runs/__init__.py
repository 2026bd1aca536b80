"""Runs, which are the turns of an agent, with their sessions, transcripts and usage."""
