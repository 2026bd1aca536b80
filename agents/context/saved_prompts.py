"""Reads and writes the JSON in which the one-click prompts are stored."""

import json
from dataclasses import asdict, dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

KINDS = {
    "issue": gettext_lazy("A task with one issue"),
    "pull_request": gettext_lazy("A task with one pull request"),
    "task": gettext_lazy("Every task"),
}


@dataclass(frozen=True)
class SavedPrompt:
    kind: str
    label: str
    template: str

    @property
    def shown_on(self) -> str:
        return str(KINDS[self.kind])


SEEDED = [
    SavedPrompt("pull_request", "Review PR", "$review-pr-full {number} {owner}/{repository}"),
    SavedPrompt("issue", "Triage issue", "$triage-issue {number} {owner}/{repository}"),
]


def as_setting(prompts: list[SavedPrompt]) -> str:
    return json.dumps([asdict(each) for each in prompts], ensure_ascii=False)


def parse_prompts(text: str) -> list[SavedPrompt]:
    """Parse the setting's text. Raise ValueError with what was expected."""
    try:
        prompts = [
            SavedPrompt(each["kind"], each["label"].strip(), each["template"].strip())
            for each in json.loads(text or "[]")
        ]
        are_of_a_kind = all(each.kind in KINDS for each in prompts)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise ValueError(_("a JSON list of objects with “kind”, “label” and “template”")) from None
    if not are_of_a_kind:
        raise ValueError(_("of the kinds issue, pull_request or task"))
    if len(prompts) > 50 or not all(0 < len(each.label) <= 60 and 0 < len(each.template) <= 20_000 for each in prompts):
        raise ValueError(_("at most 50, each with a label of 1 to 60 characters and a template of 1 to 20,000"))
    if len({each.label.casefold() for each in prompts}) < len(prompts):
        raise ValueError(_("labelled each in its own way"))
    return prompts
