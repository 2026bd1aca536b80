"""The CLI's verbs, in one module for each resource."""
