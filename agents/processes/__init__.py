"""Supervised commands, each with a log, an exit code and Stop."""
