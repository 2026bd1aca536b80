"""Has an agent draft a pull request's title and description from the diff and the repository's template."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from agents.context.answers import title_and_body
from agents.context.material import NOTICE, material
from agents.runs.models import Run, RunEvent
from agents.runs.services import ask_read_only
from agents.worktrees.bases import Base
from agents.worktrees.commits import some_of
from reviews.diffs.comparisons import Comparison
from reviews.diffs.work import Work
from reviews.landing.pull_request import forge_and_project
from reviews.landing.services import fingerprint
from tasks.lib.git import ask_git, git
from tasks.lib.markdown_source import as_text, fenced
from tasks.lib.text import clip, storable
from tasks.models import Task

DIFF_TOLD = 40_000
TEMPLATE_TOLD = 10_000
QUESTION = """\
Draft the pull request for the change above, for its reviewers. Use no tool.
Say what it changes and why. Claim nothing that the diff does not show, and do not list the checks or the issues that
it closes: those are added below your text. The draft is published, so leave out names, private links and secrets.
{template}
Reply with one JSON object and nothing else. It has two keys:
- "title": one line, in the manner of these recent commits where they have one: {subjects}
- "body": the description, in Markdown
"""
FILL_IN = (
    "The body is the repository's template below, filled in. Leave a box unticked unless you know that it holds.\n"
)


@dataclass
class Draft:
    """The text that is proposed for the work as it is now: the agent's once that is written, else the task's own."""

    task: Task
    works: list[Work]

    @cached_property
    def run(self) -> Run | None:
        return self.task.runs.filter(kind=Run.Kind.PULL_REQUEST, prompt__endswith=self._mark).defer("prompt").first()

    @property
    def is_written(self) -> bool:
        return bool(self.run and self.run.status == Run.Status.SUCCEEDED and not self.run.error)

    @property
    def is_due(self) -> bool:
        """Whether to wait for one: the agent is at it, or it did the work and has not been asked yet."""
        return self.run.is_active if self.run else self.task.runs.chats().filter(changed_count__gt=0).exists()

    @property
    def title(self) -> str:
        return self._text[0]

    @property
    def body(self) -> str:
        return self._text[1]

    @cached_property
    def _text(self) -> tuple[str, str]:
        if self.run and self.is_written:
            return title_and_body(self.run.said(RunEvent.Type.MESSAGE).strip() or self.run.said(RunEvent.Type.THOUGHT))
        paths = [file.name for each in self._comparisons for file in each.files]
        return self.task.title, self.task.summary or self.task.description or f"Changes {as_text(some_of(paths, 10))}."

    @cached_property
    def template(self) -> str:
        """The template on the base branch, which the work cannot have changed."""
        repository, tip = self.works[0].worktree.repository, Base.of(self.works[0].worktree).tip
        listing = git(repository.path, "ls-tree", "-z", "--name-only", tip, ".", ".github/", ".gitlab/", "docs/")
        paths = {path.lower(): path for path in listing.split("\0")}
        found = (
            paths[each.lower()] for each in forge_and_project(repository)[0].template_paths if each.lower() in paths
        )
        text = ask_git(repository.path, "cat-file", "blob", f"{tip}:{path}") if (path := next(found, "")) else ""
        return storable(text).removeprefix("\ufeff").replace("\r\n", "\n").strip()[:TEMPLATE_TOLD]

    def ask(self) -> Run:
        """Ask the agent that did the work. While it is at this draft, or once it is written, return that run."""
        if self.run and (self.run.is_active or self.is_written):
            return self.run
        last = self.task.runs.chats().values_list("session__harness", flat=True).first()
        run = Run(task=self.task, kind=Run.Kind.PULL_REQUEST, prompt=self._question())
        self.run = ask_read_only(run, last, "run_queued", _("Asked %(name)s to draft the pull request"))
        return self.run

    @property
    def _mark(self) -> str:
        return f"This is about the files {fingerprint(self.works)}."

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        return [Comparison(each.worktree, each.fork_point(), each.tree) for each in self.works]

    def _question(self) -> str:
        task, work = self.task, self.works[0]
        about = "\n\n".join(filter(None, [task.title, clip(task.description, 6000), task.summary]))
        files = "\n".join(f"{file.change} {file.name}" for each in self._comparisons for file in each.files[:300])
        patch = clip("\n".join(each.patch() for each in self._comparisons), DIFF_TOLD)
        subjects = ask_git(
            work.store, "log", "-5", "--no-merges", "--no-show-signature", "--format=%s", work.fork_point()
        )
        template = f"{FILL_IN}\n{fenced(self.template)}\n" if self.template else ""
        question = QUESTION.format(template=template, subjects=material(storable(clip(subjects, 600))))
        return "\n\n".join([NOTICE, material(about), material(f"{files}\n\n{patch}"), f"---\n{question}", self._mark])
