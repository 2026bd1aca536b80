"""What became of each piece of work, and the metrics over that."""
