"""Registers each feature's admin."""

from tasks.lib.features import feature_modules

feature_modules("agents", "admin")
