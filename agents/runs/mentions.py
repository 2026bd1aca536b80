"""Finds the files, items and tasks that a prompt names with `@`. The prompt's text is not changed."""

import re
from collections.abc import Iterator
from typing import TypedDict

from django.utils.translation import gettext as _

from items.models.item import HEAVY, Item
from tasks.lib.errors import Invalid
from tasks.lib.git import run_git
from tasks.lib.markdown_source import split_at_fences
from tasks.lib.plain_files import is_plain
from tasks.models import Task

MAX_MENTIONS = 50
MENTION = re.compile(r"""(?<![^\s(\[])@(?:"(?P<quoted>[^"\n]{1,4096})"|(?P<word>\S{1,4096}))""")
OF_A_ROW = re.compile(r"(?P<kind>item|task):(?P<id>[0-9]{1,18})\b")
# What may follow a path: its lines, and the sentence's punctuation.
AFTER_A_PATH = re.compile(r"""(:\d{1,9}(-\d{1,9})?)?(['’]s)?[.,;:!?)\]"']{0,5}$""")


class Mention(TypedDict):
    # “file”, “item” or “task”.
    kind: str
    # The path in the run's folder, or the id.
    target: str
    name: str


def find_mentions(typed: str, folder: str) -> list[Mention]:
    """Return what `typed` names outside its code blocks. A word that names nothing, such as `@override`, is text."""
    prose = "\n".join(text for text, is_code in split_at_fences(typed) if not is_code)
    words = dict.fromkeys(found["quoted"] or found["word"] for found in MENTION.finditer(prose))
    mentions: list[Mention] = []
    for word in words:
        if (mention := next(_readings(word, folder), None)) and mention not in mentions:
            mentions.append(mention)
        if len(mentions) > MAX_MENTIONS:
            raise Invalid(_("Mention at most 50 files, items and tasks in one prompt."))
    return mentions


def _readings(word: str, folder: str) -> Iterator[Mention]:
    if row := OF_A_ROW.match(word):
        rows = Task.objects.only("title") if row["kind"] == "task" else Item.objects.defer(*HEAVY)
        for each in rows.filter(pk=row["id"]):
            yield Mention(kind=row["kind"], target=str(each.pk), name=each.title)
    for path in dict.fromkeys([word, AFTER_A_PATH.sub("", word)]):
        if is_plain(folder, path := path.removeprefix("./")) and not _is_ignored(folder, path):
            yield Mention(kind="file", target=path, name=path)


def _is_ignored(folder: str, path: str) -> bool:
    """Ignored files are where secrets are kept, and pasted text could name one."""
    return not run_git(folder, "check-ignore", "--quiet", "--", f"./{path}").returncode
