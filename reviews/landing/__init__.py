"""Gets verified work onto its base branch, or into a pull request."""
