"""Tokens, cost and budgets."""
