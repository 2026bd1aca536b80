"""Keeps work from weakening the checks that judge it."""
