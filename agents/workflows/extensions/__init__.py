"""Python code that adds tools and workflows."""
