"""Preparing a repository: its setup and checks are proposed, accepted by a person, and proved on the base."""
