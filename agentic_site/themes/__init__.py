"""The colours of the pages, from YAML files."""
