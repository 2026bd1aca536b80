"""Which sandbox a run or a command gets, what it may reach, and the gates that widen it."""
