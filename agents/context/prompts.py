"""One-click prompts, and the variables that a prompt may hold."""

import re
from dataclasses import dataclass, field
from itertools import product
from string import ascii_lowercase

from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.context.brief import description_of, has_imported_title
from agents.context.material import material
from agents.context.options import AGENT_PROMPTS
from agents.context.saved_prompts import SavedPrompt, as_setting
from agents.context.skills import stand_in_for
from agents.harnesses.services import choose_harness
from items.models.item import ISSUE, PULL_REQUEST, Item, Source
from tasks.lib.errors import NotFound, Refused
from tasks.models import Involvement, Task
from tasks.services.settings import override_settings

TASK_VARIABLES = {
    "task_id": gettext_lazy("The task’s number"),
    "title": gettext_lazy("Its title"),
    "description": gettext_lazy("Its description"),
    "status": gettext_lazy("Its status"),
    "priority": gettext_lazy("Its priority"),
    "deadline": gettext_lazy("Its deadline"),
    "tags": gettext_lazy("Its tags"),
    "people": gettext_lazy("The people whom it involves"),
    "requested_by": gettext_lazy("Who asked for it"),
    "task_url": gettext_lazy("The address of its page"),
    "repositories": gettext_lazy("Its repositories’ paths, one a line"),
    "worktree": gettext_lazy("Its newest worktree’s path"),
}
ITEM_VARIABLES = {
    "owner": gettext_lazy("The owner of the linked item’s repository"),
    "repository": gettext_lazy("That repository’s name"),
    "number": gettext_lazy("The item’s number"),
    "item_url": gettext_lazy("Its URL"),
    "item_title": gettext_lazy("Its title"),
    "item_author": gettext_lazy("Its author"),
    "item_state": gettext_lazy("OPEN, CLOSED or MERGED"),
}
LETTERS = ["".join(each) for length in (1, 2) for each in product(ascii_lowercase, repeat=length)]
BARE_VARIABLE = re.compile(r"(?<![$\\{])\{(?P<name>[\w.-]{1,80})\}")
VARIABLE = re.compile(rf"(?P<code>```.*?```|`[^`\n]*`)|{BARE_VARIABLE.pattern}", re.DOTALL)
# The composer inserts a variable in brackets that code does not use, so that braces there are only text.
INSERTED_VARIABLE = re.compile(r"⟦(?P<name>[\w.-]{1,80})⟧")


@dataclass
class Variables:
    task: Task
    # The linked issues and pull requests that have been fetched, by letter, newest first.
    items: dict[str, Item]
    # The variables of a workflow's step.
    more: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task) -> "Variables":
        links = task.associations.live().filter(item__source=Source.GITHUB, item__kind__in=[ISSUE, PULL_REQUEST])
        items = [link.item for link in links.exclude(item__fetched_at=None).light()[: len(LETTERS)]]
        return cls(task, dict(zip(LETTERS, items, strict=False)))

    def only(self, kind: str = "") -> Item | None:
        found = [item for item in self.items.values() if kind in ("", "task", item.kind)]
        return found[0] if len(found) == 1 else None

    def offered(self) -> list[SavedPrompt]:
        return [each for each in AGENT_PROMPTS.get() if each.kind == "task" or self.only(each.kind)]

    def saved_prompt(self, label: str, site: str) -> str:
        if prompt := next((each for each in self.offered() if each.label.casefold() == label.casefold()), None):
            return self.fill(prompt.template, site, prompt.kind, in_code=True)
        if find_prompt(label):
            raise Refused(_("“%(label)s” needs a task with exactly one fetched item of its kind.") % {"label": label})
        raise NotFound(_("There is no prompt “%(label)s”; list them to find it.") % {"label": label})

    def fill(
        self,
        text: str,
        site: str,
        kind: str = "",
        in_code: bool = False,
        is_for_agent: bool = True,
        pattern: re.Pattern[str] = VARIABLE,
    ) -> str:
        """Replace the variables in `text`. An unknown name stays as typed. So does pasted code, unless `in_code`."""
        values = self.values(site, kind) if pattern.search(text) else {}

        def replace(found: re.Match[str]) -> str:
            if code := found.groupdict().get("code"):
                return BARE_VARIABLE.sub(value_of, code) if in_code else code
            return value_of(found)

        def value_of(found: re.Match[str]) -> str:
            if (name := found["name"]) in ITEM_VARIABLES and len(self.items) > 1 and not self.only(kind):
                raise Refused(
                    _("The task has several items; say whose %(name)s, as in {li.a.%(name)s}.") % {"name": name}
                )
            if not is_for_agent or not values.get(name):
                return values.get(name, found[0])
            is_strangers = name.endswith("item_title") or (name == "title" and has_imported_title(self.task))
            return (
                description_of(self.task)
                if name == "description"
                else material(values[name], gap="")
                if is_strangers
                else values[name]
            )

        return pattern.sub(replace, text)

    def values(self, site: str, kind: str = "") -> dict[str, str]:
        task = self.task
        people = list(task.involvements.values_list("role", "person__name"))
        values = {
            "task_id": str(task.pk),
            "title": task.title,
            "description": task.description,
            "status": task.status,
            "priority": task.priority,
            "deadline": f"{timezone.localtime(task.deadline):%Y-%m-%d %H:%M}" if task.deadline else "",
            "tags": ", ".join(task.tag_names),
            "people": ", ".join(name for role, name in people if role == Involvement.Role.PERSON),
            "requested_by": ", ".join(name for role, name in people if role == Involvement.Role.REQUESTER),
            "task_url": site.rstrip("/") + f"/task/{task.pk}",  # `reverse` would load every view into a worker.
            "repositories": "\n".join(each.path for each in task.linked_repositories),
            "worktree": task.worktrees.active().values_list("path", flat=True).first() or "",
            **(_of_item(item) if (item := self.only(kind)) else dict.fromkeys(ITEM_VARIABLES, "")),
        }
        for letter, item in self.items.items():
            values |= {f"li.{letter}": item.external_id}
            values |= {f"li.{letter}.{name}": value for name, value in _of_item(item).items()}
        return values | self.more


class WorkflowInstead(Refused):
    def __init__(self, workflow: str, task: Task) -> None:
        cause = _(
            "Your agent has not got that prompt’s skill. This does the same: agentic workflow enroll %(id)s %(name)s"
        )
        super().__init__(cause % {"id": task.pk, "name": workflow})
        self.workflow = workflow


def fill_inserted(task: Task, request: HttpRequest, typed: str) -> str:
    """Fill in the variables that the composer's button has inserted, and nothing else."""
    return Variables.of(task).fill(typed, request.build_absolute_uri("/"), pattern=INSERTED_VARIABLE)


def final_prompt(
    task: Task,
    request: HttpRequest,
    prompt: str = "",
    saved_prompt: str = "",
    fill: bool = False,
    harness_id: str | None = None,
) -> str:
    site = request.build_absolute_uri("/")
    if not saved_prompt:
        return Variables.of(task).fill(prompt, site) if fill else prompt
    text = Variables.of(task).saved_prompt(saved_prompt, site)
    if text.startswith("$") and (stand_in := stand_in_for(text, choose_harness(harness_id, task))):
        if stand_in.workflow:
            raise WorkflowInstead(stand_in.workflow, task)
        text = stand_in.prompt
    return "\n\n".join(filter(None, [text, prompt]))


def _of_item(item: Item) -> dict[str, str]:
    facts = item.metadata
    values = (facts["owner"], facts["repo"], facts["number"], item.url, item.title, facts["author"], item.state)
    return dict(zip(ITEM_VARIABLES, map(str, values), strict=True))


def find_prompt(label: str) -> SavedPrompt | None:
    return next((each for each in AGENT_PROMPTS.get() if each.label.casefold() == label.strip().casefold()), None)


@transaction.atomic
def save_prompt(prompt: SavedPrompt, replacing: str = "") -> None:
    """Store a one-click prompt, in place of any with the same label."""
    old = find_prompt(replacing or prompt.label)
    prompts = [prompt if each == old else each for each in AGENT_PROMPTS.get()]
    override_settings({AGENT_PROMPTS.key: as_setting(prompts if old else [*prompts, prompt])})


@transaction.atomic
def remove_prompt(label: str) -> SavedPrompt:
    if not (old := find_prompt(label)):
        raise NotFound(_("There is no prompt “%(label)s”; list them to find it.") % {"label": label})
    override_settings({AGENT_PROMPTS.key: as_setting([each for each in AGENT_PROMPTS.get() if each != old])})
    return old
