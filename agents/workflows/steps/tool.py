"""The step that calls a tool until it answers with an outcome: a built-in one here, any other in a process."""

import time
from dataclasses import asdict
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.runs.known_secrets import mask_for_process
from agents.runs.masking import masked
from agents.workflows import moves
from agents.workflows.catalog import Catalog, built_in
from agents.workflows.extensions import host_client
from agents.workflows.extensions.plugin_api import Call, Tool, perform
from agents.workflows.models import Visit
from agents.workflows.steps.base import StepKind
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject


class ToolStep(StepKind):
    def call(self, folder: str) -> Call:
        kept = self.visit.state.get("kept", {})
        return Call(self.step.name, self.prompts.task_facts, self.prompts.results, folder, self.visit.pk, dict(kept))

    @property
    def arguments(self) -> dict[str, str]:
        return {name: self.prompts.plain(value) for name, value in self.step.arguments.items()}

    def ending(self, answer: JsonObject, tool: Tool, log: str = "") -> moves.Ending:
        if "park" in answer:
            raise Refused(answer["park"] or _("Its tool asked for you."))
        if (outcome := answer["outcome"] or tool.outcomes[0]) not in tool.outcomes:
            facts = {"name": tool.name, "outcome": outcome[:100], "outcomes": ", ".join(tool.outcomes)}
            raise Refused(_("The tool “%(name)s” answered “%(outcome)s”, which is none of: %(outcomes)s.") % facts)
        return moves.Ending(outcome, answer["output"] or log)

    def require_time_left(self, since: float, limit: int) -> None:
        if limit and time.time() - since > limit:
            with transaction.atomic():
                moves.stop_work(self.visit)
            raise Refused(_("It reached its time limit of %(seconds)s s.") % {"seconds": limit})


class BuiltInStep(ToolStep):
    """Calls a built-in tool, which only starts jobs and reads how they went, and finds them again after a crash."""

    def begin(self) -> None:
        if not self.step.writes or self.is_folder_ready():
            moves.begin(self.visit)

    def look(self) -> moves.Ending | None:
        plugin_api, worktree = built_in(), self.visit.worktree or self.task.worktrees.active().first()
        answer = perform(
            plugin_api.functions[self.step.text], self.call(worktree.path if worktree else ""), self.arguments
        )
        if "wait" not in answer:
            self.visit.refresh_from_db(fields=["worktree"])  # It may have given the steps after it another.
            return self.ending(answer, plugin_api.tools[self.step.text])
        self.require_time_left((self.visit.began_at or timezone.now()).timestamp(), self.step.timeout)
        self.pause = min(answer["wait"], self.step.timeout or answer["wait"])
        return None


class ExtensionStep(ToolStep):
    def begin(self) -> None:
        """Call the tool in a process, first and after each wait. Resuming the step forgets what it had kept."""
        state = self.visit.state
        if self.visit.allowed_at and self.visit.allowed_at.timestamp() > state.get("since", time.time()):
            moves.change(self.visit, state=(state := {}))
        if (left := state.get("not_before", 0) - time.time()) > 0:
            self.pause = left
        elif self.is_folder_ready():
            catalog = self._catalog()
            request = {"tool": self.step.text, "call": asdict(self.call(self.folder)), "arguments": self.arguments}
            exchange = host_client.write_request(catalog.owners[self.step.text], **request)
            facts = {"exchange": str(exchange), "since": state.get("since", time.time())}
            self.start_command(host_client.command_for(exchange), {}, **facts)

    def look(self) -> moves.Ending | None:
        if not (process := self.ended_command()):
            return None
        answer = host_client.read_answer(Path(self.visit.state["exchange"]))
        if "wait" not in answer:
            answer = masked(mask_for_process(process, {}), answer)
            return self.ending(answer, self._catalog().tools[self.step.text], process.log)
        self.require_time_left(self.visit.state["since"], self.time_limit)
        later = {"kept": answer["state"], "not_before": time.time() + min(answer["wait"], self.time_limit)}
        moves.change(self.visit, status=Visit.Status.PENDING, state=self.visit.state | later)
        return None

    def _catalog(self) -> Catalog:
        catalog = Catalog(next(iter(self.task.repository_ids), None))
        if self.step.text not in catalog.owners:
            raise Refused(
                _("No extension has the tool “%(name)s” now; mend or add it, then resume.") % {"name": self.step.text}
            )
        return catalog
