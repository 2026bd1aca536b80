"""Commands, prompts and workflows that start at set times."""
