"""The skills, each a folder in the Agent Skills format, and `agentic setup`, which installs them."""
