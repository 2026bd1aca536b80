"""Finds what keeps a task from being atomic: so clear that someone else could do it and know when it is done."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _

from tasks.models import Check, Task

MOST_OF_A_KIND = 10
VAGUE = re.compile(r"\b(stuff|things|etc|various|misc|somehow|something|some|work on|deal with|look into)\b", re.I)
OPINION = re.compile(
    r"\b(good|better|nice|fast|quick|clean|robust|proper|correct|intuitive|easy|simple|well)\w{0,3}\b", re.I
)
ANCHOR = re.compile(
    r"\d|\w\.\w|`|\b(returns?|passe?s?|prints?|exits?|shows?|contains?|equals?|raises?|refuses?|lists?)\b", re.I
)
ARTEFACT = re.compile(
    r"\w[./]\w|\b(file|test|module|function|class|endpoint|page|script|doc|migration|report|readme)s?\b", re.I
)


def advice_for(task: Task) -> list[str]:
    return list(_faults(task, list(task.checks.filter(is_default=False))))


def _faults(task: Task, checks: list[Check]) -> Iterator[str]:
    # Other scripts say as much in fewer characters, and some have no spaces.
    if task.title.isascii() and (len(task.title) < 10 or " " not in task.title):
        yield _("The title is too short to say what to do to what.")
    if len(task.title) > 200:
        yield _("The title is over 200 characters; move the details to the description.")
    if vague := VAGUE.search(task.title):
        yield _("The title is vague (“%(word)s”); name the change.") % {"word": vague[0]}
    if len(task.description.strip().encode()) < 50:
        yield _("The description is under 50 characters; say why, and where to start.")
    criteria = [check.text for check in checks if check.kind == Check.Kind.CRITERION]
    deliverables = [check.text for check in checks if check.kind == Check.Kind.DELIVERABLE]
    if not criteria:
        yield _("It has no criterion; say how to tell that it is done.")
    if not deliverables:
        yield _("It has no deliverable; name a file or another result.")
    if max(len(criteria), len(deliverables)) > MOST_OF_A_KIND:
        yield _("It has over ten criteria or deliverables; split it.")
    for text in criteria:
        if (word := VAGUE.search(text) or OPINION.search(text)) and not ANCHOR.search(text):
            yield _("The criterion “%(text)s” cannot be checked (“%(word)s”); give a number or an outcome.") % {
                "text": text,
                "word": word[0],
            }
    for text in deliverables:
        if text.isascii() and len(text.split()) < 3 and not ARTEFACT.search(text):
            yield _("The deliverable “%(text)s” names nothing definite.") % {"text": text}
