"""The review store: files that review tools write under `AGENTIC_SDLC_DIR`."""
