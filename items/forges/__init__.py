"""The services that host repositories and their pull requests. Each is one module that implements `Forge`."""
