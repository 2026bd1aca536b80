"""Registers each feature's models. Import a model from its feature."""

from tasks.lib.features import feature_modules

feature_modules("agents", "models")
