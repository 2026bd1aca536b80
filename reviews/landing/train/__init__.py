"""Checks work before its turn to land, on top of the work ahead of it. A landing then uses that result."""
