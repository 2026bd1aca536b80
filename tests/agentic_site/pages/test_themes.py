import random
import re

import pytest
from django.conf import settings

from agentic_site.themes import library
from agentic_site.themes.colours import BLACK, INK, READABLE, SCHEMES, WHITE, Colour, suits, tokens

PLUM = """name: Plüm
version: 1
author: Me
colors:
  brand:
    primary: "#8e3a8c"
  backgrounds:
    light: "#fffcff"
    dark: "#1b151d"
"""


@pytest.fixture
def file(db, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "folder", lambda: tmp_path)
    (path := tmp_path / "plum.yaml").write_text(PLUM)
    return path


def test_four_are_built_in_and_the_default_is_the_stylesheet_s_own(api, owner):
    assert api.ids("/themes") == ["indigo", "clay", "ink", "pine"]
    assert "theme.css" not in owner.get("/").text

    api.call("PUT", "/theme", id="pine")

    assert "theme.css" in owner.get("/").text
    own = (settings.ROOT / "static/css/tokens.css").read_text()
    assert set(re.findall(r"--[\w-]+:", owner.get("/theme.css").text)) < set(re.findall(r"--[\w-]+:", own))
    assert "there are indigo, clay" in api.call("PUT", "/theme", id="../token").text


@pytest.mark.parametrize(
    "content",
    [PLUM.encode("utf-8-sig"), PLUM.replace("\n", "\r\n").encode(), PLUM.replace('"#8e3a8c"', "8E3A8C").encode()],
)
def test_a_file_as_people_save_it_gives_the_same(api, owner, file, content):
    api.call("PUT", "/theme", id="plum")
    clean = owner.get("/theme.css").text

    file.write_bytes(content)

    assert "--canvas: light-dark(#fffcff, #1b151d)" in clean
    assert (owner.get("/theme.css").text, set(api.ids("/themes", "problem"))) == (clean, {""})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLUM.replace('"#8e3a8c"', "#8e3a8c"), "Line 6: .*in quotes"),
        (PLUM.replace("#8e3a8c", "red; } * { display: none"), "Line 6: .*takes a colour"),
        (PLUM.replace("primary", "primry"), "Line 6: .*Did you mean “primary”"),
        (PLUM.replace("#1b151d", "#999"), "Line 9: .*make it darker"),
        (PLUM.replace("  brand", "\tbrand"), "Line 5: .*not a tab"),
        (PLUM.encode("latin-1"), "Line 1: Save it as UTF-8"),
        ("name: Half", "Line 1: .*needs “colors”"),
        ("", "Line 1: "),
        ("[" * 5000, "Line 1: .*too deeply"),
        ("a" * 900_000, "Line 1: .*at most"),
    ],
    ids=range(10),
)
def test_a_bad_file_names_its_line_and_changes_nothing_even_after_a_restart(api, owner, file, content, cause):
    api.call("PUT", "/theme", id="plum")
    before = owner.get("/theme.css").text

    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    library._load_as_of.cache_clear()

    assert re.search(f"plum.yaml: .*{cause}", owner.get("/").text, re.DOTALL)
    assert owner.get("/theme.css").text == before != ""


def test_one_that_never_could_be_read_is_refused_and_one_that_is_gone_leaves_the_default(api, owner, file):
    file.with_name("bad.yml").write_text("colors: 3")
    assert "bad.yml: Line 1" in api.call("PUT", "/theme", id="bad").text
    api.call("PUT", "/theme", id="plum")

    file.unlink()

    assert (owner.get("/settings/appearance").status_code, owner.get("/theme.css").text) == (200, "")


def test_any_colours_that_are_taken_stay_readable():
    dice, tried = random.Random(1), 0
    for scheme in SCHEMES * 150:
        canvas, primary, secondary = (Colour(tuple(dice.randbytes(3))) for _each in range(3))
        canvas = canvas.towards(WHITE if scheme == "light" else BLACK, dice.random())
        if not suits(canvas, scheme):
            continue
        found, tried = tokens(scheme, canvas, primary, secondary) | {"text": INK[scheme]}, tried + 1
        for text in ("text", "muted", "accent", "success", "warning", "danger"):
            for behind in ("canvas", "sunken", "raised", "selected", "accent-wash", "danger-wash"):
                assert found[text].contrast(found[behind]) >= READABLE, (scheme, canvas, text, behind)
        assert found["accent-fill"].contrast(WHITE) >= READABLE

    assert (tried > 100, round(Colour.of("#767676").contrast(WHITE), 2)) == (True, 4.54)
