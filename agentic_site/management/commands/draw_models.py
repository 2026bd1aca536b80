"""Draws the diagrams of docs/data-model.md, with django-extensions' `graph_models` and Graphviz."""

import hashlib
import subprocess
from io import StringIO

from django.apps import apps
from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db.models import Model

FOLDER = settings.ROOT / "docs/data-model"
# Each diagram's name, and the labels of its apps.
DIAGRAMS = {
    "tasks": ["tasks", "stack"],
    "items": ["items"],
    "agents": ["agents"],
    "reviews": ["reviews"],
    "site": ["access", "exchange", "notifications"],
}


def dot_source(name: str) -> str:
    # A model is drawn with the relations that it inherits, so its abstract bases would only repeat them.
    bases = {base for model in apps.get_models() for base in model.__mro__ if issubclass(base, Model)} - {Model}
    abstract = [base.__name__ for base in bases if base._meta.abstract]
    source = StringIO()
    call_command("graph_models", *DIAGRAMS[name], theme="manual", exclude_models=abstract, stdout=source)
    return source.getvalue()


def stamp(source: str) -> str:
    """Return the comment that ends a diagram. A test compares it with the models, and so needs no Graphviz."""
    return f"<!-- Drawn by `make diagrams` from {hashlib.sha256(source.encode()).hexdigest()[:16]} -->\n"


class Command(BaseCommand):
    help = "Draws the manual's diagrams of the models. It needs Graphviz."

    def handle(self, *args: object, **options: object) -> None:
        for name in DIAGRAMS:
            svg = subprocess.check_output(["dot", "-Tsvg"], input=(source := dot_source(name)), encoding="utf-8")
            (FOLDER / f"{name}.svg").write_text(svg + stamp(source), "utf-8")
