"""Finds the modules that an app's features have in common, such as each one's `admin.py`."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from django.apps import AppConfig, apps


class FeaturesConfig(AppConfig):
    """An app whose code is in feature packages. Their modules are found by name, so none needs registering."""

    default = False
    # Dotted paths inside the app, the lowest layer first.
    features: tuple[str, ...] = ()

    def ready(self) -> None:
        for name in ("options", "job_kinds", "receivers", "inbox", "search"):
            feature_modules(self.label, name)


def feature_modules(app_label: str, name: str) -> list[ModuleType]:
    """Import and return the module called `name` of each feature that has one."""
    config = apps.get_app_config(app_label)
    assert isinstance(config, FeaturesConfig)
    paths = (f"{config.name}.{feature}.{name}" for feature in config.features)
    return [import_module(path) for path in paths if find_spec(path)]
