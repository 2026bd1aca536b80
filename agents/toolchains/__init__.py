"""Package managers and build tools: what a project's files say of them, and what they need to run."""
