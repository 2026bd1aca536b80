"""A sandbox's only way out: a proxy that asks its job about each host."""
