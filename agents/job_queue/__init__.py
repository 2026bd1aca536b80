"""Long background work: the rows that workers claim, their leases, the dispatcher and recovery."""
