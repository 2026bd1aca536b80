import json
import os
import re
import shutil
import subprocess
import sys

import polib
import pytest
from django.conf import settings
from django.utils.translation import to_locale

from tasks.models import Task
from tests.agentic_site.pages.test_pages import fill, lists
from tests.bench.measuring import tab
from tests.support.programs import require_program

LANGUAGES = [code for code, _name in settings.LANGUAGES if code != "en"]
# What must come through a translation as it is. A quote would end an attribute.
KEPT = re.compile(r"%\(\w+\)[.\d]*[a-z]|%[sd%]|</?\w+[^>]*>|\{+[\w.]*\}+|AGENTIC_[A-Z_]+")


def catalogue(language, root=settings.ROOT):
    return root / "agentic_site/locale" / to_locale(language) / "LC_MESSAGES/django.po"


def texts(entries):
    return {(each.msgctxt, each.msgid): each.msgstr or each.msgstr_plural.get(0, "") for each in entries}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """The strings in the source, as `make messages` finds them."""
    require_program("xgettext")
    folder = tmp_path_factory.mktemp("source")
    for name in ("agentic_site", "agents", "items", "reviews", "stack", "tasks", "templates"):
        shutil.copytree(settings.ROOT / name, folder / name, ignore=shutil.ignore_patterns("locale", "__pycache__"))
    (folder / "locale").mkdir()
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "-l", "ja"],
        cwd=folder,
        check=True,
        env={"PATH": os.environ["PATH"]},
    )
    return texts(polib.pofile(str(folder / "locale/ja/LC_MESSAGES/django.po"))).keys()


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_string_is_translated_whole_and_compiled(marked, language):
    entries = polib.pofile(str(catalogue(language)))
    translated = texts(each for each in entries if each.translated())

    def is_whole(entry):
        source, text = entry.msgid_plural or entry.msgid, translated[entry.msgctxt, entry.msgid]
        return set(KEPT.findall(source)) == set(KEPT.findall(text)) and text.count('"') <= source.count('"')

    assert (len(marked) > 2000, marked ^ translated.keys()) == (True, set())
    assert [each.msgid for each in entries if not is_whole(each)] == []
    assert texts(polib.mofile(str(catalogue(language).with_suffix(".mo")))) == translated


def test_pages_follow_the_browser_until_a_language_is_picked_and_the_api_always_does(api, owner):
    def language(**headers):
        return re.search('<html lang="(.*)">', owner.get("/stack", headers=headers).text)[1]

    asked = ("zh-CN,zh;q=0.9", "ja", "ko-KR", "de,vi;q=0.5", "de")
    assert [language(accept_language=each) for each in asked] == ["zh-hans", "ja", "ko", "vi", "en"]

    api.patch("/settings", language="ja")

    assert (language(accept_language="ko"), "スタック" in owner.get("/stack").text) == ("ja", True)
    assert "There is no task 7" in api.get("/tasks/7").text
    assert "zh-hans" in api.patch("/settings", language="fr").json()["detail"]


@pytest.mark.slow
def test_every_page_opens_in_every_language_with_numbers_that_a_browser_reads(owner, task, repository):
    fill(task := Task.objects.get(), repository["id"], 1)

    for language in LANGUAGES:
        for url in lists(task):
            answer = owner.get(url, headers={"Accept-Language": language})
            assert (answer.status_code, re.findall(r'="\d+,\d+"', answer.text)) == (200, []), (language, url)


def test_workers_and_the_transcript_s_socket_use_the_picked_language(server):
    task = server.new_task()
    server.patch("/settings", language="ja")
    try:
        with tab(server, task, language="ja") as socket:
            run, heard = server.ended(server.prompt(task, ["die", 3, "boom"])), ""
            while 'data-status="failed"' not in heard:
                heard += "".join(json.loads(socket.recv(60))["html"])
                socket.send("{}")
    finally:
        server.call("DELETE", "/settings/language")

    assert ("終了しました" in run["error"], "再試行" in heard) == (True, True), run["error"]
