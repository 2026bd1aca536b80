"""Registers each feature's models. Import a model from its feature."""

import agents.models  # noqa: F401  (As a whole, before any part of it is imported from here.)
from tasks.lib.features import feature_modules

feature_modules("reviews", "models")
