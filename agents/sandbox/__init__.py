"""A wrapper command around an agent or a check, which limits what it can read and write."""
