"""The way from an agent's work to the main branch: review, verification, landing, and what came of it."""
