"""What every app shares: errors, git, locks, text, options, provenance and web helpers."""
