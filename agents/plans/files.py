"""A plan as files: Markdown, JSON, a Mermaid diagram, and its SVG where `mmdc` is installed."""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path
from subprocess import DEVNULL

from django.db import transaction
from django.utils.translation import gettext as _

from agents.plans.models import Plan
from agents.processes.environment import inherited_environment
from items.research.reports import write_artifacts
from tasks.graph.analysis import mermaid_text
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.lib.markdown_source import as_text, fenced

DRAWING_SECONDS = 60


def write_files(plan: Plan) -> list[str]:
    """Write the plan's files, once for each version of its tasks, and return their paths."""
    with locked(f"plan-{plan.pk}"):
        # With its run, in one query: a run that ended between two would make the plan look failed.
        plan.refresh_from_db(from_queryset=Plan.objects.select_related("run"))
        if plan.steps and not plan.files:
            facts = {name: getattr(plan, name) for name in ("id", "goal", "mode", "is_outline", "summary")}
            contents = {
                "plan.md": as_markdown(plan),
                "plan.json": facts | {"tasks": plan.steps},
                "plan.mmd": as_mermaid(plan),
            }
            plan.files = write_artifacts("plan", contents)
            plan.files += _drawn(Path(plan.files[-1]))
            with transaction.atomic():
                Plan.objects.filter(pk=plan.pk, steps=plan.steps).update(files=plan.files)
    return plan.files


def require_file_unedited(plan: Plan) -> None:
    """Refuse if `plan.json` was edited by hand, since that edit would be dropped without a word."""
    for path in [Path(each) for each in plan.files if each.endswith("plan.json") and plan.status == "proposed"]:
        try:
            is_edited = path.exists() and json.loads(path.read_bytes())["tasks"] != plan.steps
        except (ValueError, TypeError, KeyError, RecursionError):
            is_edited = True
        if is_edited:
            cause = _("%(path)s was edited. Take that in with “agentic plan edit %(id)s FILE”, or delete the file.")
            raise Refused(cause % {"path": path, "id": plan.pk})


def as_markdown(plan: Plan) -> str:
    parts = [f"# {as_text(plan.goal)}", plan.summary]
    titles = {step["key"]: step["title"] for step in plan.steps}
    for place, step in enumerate(plan.steps, 1):
        after = "; ".join(as_text(titles[key]) for key in step["after"])
        parts += [f"## {place}. {as_text(step['title'])}", after and _("After: %(titles)s") % {"titles": after}]
        parts += [step["description"], "\n".join(f"- [ ] {as_text(each)}" for each in step["criteria"])]
        parts += [fenced(each, "sh") for each in step["commands"]]
    return "\n\n".join(filter(None, parts))


def as_mermaid(plan: Plan) -> str:
    names = {step["key"]: f"t{place}" for place, step in enumerate(plan.steps, 1)}
    nodes = [f'  {names[step["key"]]}["{mermaid_text(step["title"])}"]' for step in plan.steps]
    edges = [f"  {names[key]} --> {names[step['key']]}" for step in plan.steps for key in step["after"]]
    return "\n".join(["flowchart LR", *nodes, *edges])


def _drawn(diagram: Path) -> list[str]:
    picture = diagram.with_suffix(".svg")
    if program := shutil.which("mmdc"):
        with contextlib.suppress(subprocess.TimeoutExpired, OSError):
            command, env = [program, "-i", str(diagram), "-o", str(picture)], inherited_environment()
            subprocess.run(command, env=env, timeout=DRAWING_SECONDS, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    return [str(picture)] if picture.exists() else []
