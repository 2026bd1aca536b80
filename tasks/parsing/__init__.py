"""Parsers for what people type."""
