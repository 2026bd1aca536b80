"""Back ends that make SQLite and PostgreSQL behave alike, and copying between the two."""
