"""The manual's diagrams of the models."""

import pytest
from django.apps import apps

from agentic_site.management.commands.draw_models import DIAGRAMS, FOLDER, dot_source, stamp


@pytest.mark.parametrize("name", DIAGRAMS)
def test_a_diagram_shows_today_s_models(name):
    assert (FOLDER / f"{name}.svg").read_text("utf-8").endswith(stamp(dot_source(name))), "Run `make diagrams`."
    assert f"(data-model/{name}.svg)" in FOLDER.with_suffix(".md").read_text("utf-8")


def test_every_model_of_ours_is_in_a_diagram():
    packages = ("agentic_site", "agents", "items", "reviews", "stack", "tasks")
    ours = {each.__name__ for each in apps.get_models() if each.__module__.partition(".")[0] in packages}
    drawn = "".join(map(dot_source, DIAGRAMS))

    assert {name for name in ours if f'"{name}" [style=' in drawn} == ours != set()
