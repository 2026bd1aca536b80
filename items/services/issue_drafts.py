"""Drafts the GitHub issue of a task, and finds what to warn of before it is published."""

from dataclasses import dataclass

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from items.models import Association
from items.models.item import ISSUE, Source
from tasks.lib.markdown_source import as_text
from tasks.models import Task

MAX_TITLE = 256
MOST_NAMED = 10
# These open only after a login. A shared document's or a web page's URL may itself be the key to it.
SAFE_TO_LINK = (Source.SLACK, Source.GITHUB)


@dataclass
class IssueDraft:
    repository: str
    title: str
    body: str
    # The body says nothing, or only lists the sources.
    is_empty: bool
    # The issues that the task links, in any repository.
    linked_issues: list[str]
    # The issue that the task was filed as in this repository, if it was.
    filed_as: str
    # Why it is filed only for someone who wants another issue, if the task links one in this repository.
    refusal: str

    @property
    def is_duplicate(self) -> bool:
        return bool(self.refusal)

    @property
    def warnings(self) -> list[str]:
        if self.filed_as:
            return [_("The task is filed there already, as %(name)s. Nothing is published.") % {"name": self.filed_as}]
        found = []
        if self.linked_issues:
            found.append(_("The task already links %(names)s.") % {"names": ", ".join(self.linked_issues[:MOST_NAMED])})
        if self.is_empty:
            found.append(_("The body has no text, so readers will not know what the issue is about."))
        return found


def draft_issue(task: Task, repository: str, title: str | None = None, body: str | None = None) -> IssueDraft:
    """Return what filing would publish. A title or body that is not given is proposed from the task."""
    links = task.associations.live().light().order_by("-is_origin", "id")
    sources = _sources(list(links.filter(item__source__in=SAFE_TO_LINK)[:MOST_NAMED]))
    body = ("\n\n".join(filter(None, [_text_of(task), sources])) if body is None else body).strip()
    issues = list(links.filter(item__source=Source.GITHUB, item__kind=ISSUE))
    here = [each for each in issues if each.item.external_id.lower().startswith(f"{repository.lower()}#")]
    filed_as = task.filings.filter(repository=repository.lower()).values_list("item__external_id", flat=True).first()
    return IssueDraft(
        repository=repository,
        title=Truncator(task.title).chars(MAX_TITLE) if title is None else " ".join(title.split()),
        body=body,
        is_empty=body in ("", sources),
        linked_issues=list(dict.fromkeys(each.item.external_id for each in [*here, *issues])),
        filed_as=filed_as or "",
        refusal=_refusal(here[0]) if here and not filed_as else "",
    )


def _text_of(task: Task) -> str:
    """Return the description without what came from a private thread, or else the summary and next steps."""
    description = task.description
    for imported in task.associations.filter(item__source=Source.SLACK).values_list("imported_text", flat=True):
        description = description.replace(imported, "")
    steps = "\n".join(f"- [{'x' if step['done'] else ' '}] {as_text(step['text'])}" for step in task.next_steps)
    return description.strip() or "\n\n".join(filter(None, [task.summary, steps and f"## Next steps\n\n{steps}"]))


def _sources(links: list[Association]) -> str:
    """List items by their kind and URL alone, since a title may quote a private thread."""
    lines = "\n".join(f"- {each.item.label}: {each.item.url}" for each in links)
    return lines and f"## Sources\n\n{lines}"


def _refusal(link: Association) -> str:
    if link.is_origin:
        cause = _("The task was imported from %(name)s, which is its issue. To file it anyway, ask for another issue.")
    else:
        cause = _("The task already links %(name)s. To file it anyway, ask for another issue.")
    return cause % {"name": link.item.external_id}
