"""Answers an agent's permission requests: by the policy and the rules, or with a person's answer to a gate."""

import json
from dataclasses import dataclass

from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from agents.acp import tool_calls
from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.policy import EDITS, LEAVING_THE_PLAN, READS, Policy, Request, Verdict, judge
from agents.confinement.launcher import Confined
from agents.harnesses.client import Client
from agents.job_queue.models import Superseded
from agents.rules.rulebook import Ruling
from agents.rules.runs import repository_of, rulebook_of
from agents.runs.attachments import folder_of
from agents.runs.masking import masked
from agents.runs.models import Run, RunEvent
from agents.runs.questions import ask, plan_detail
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from tasks.lib import provenance
from tasks.lib.json_types import JsonObject
from tasks.models import Gate
from tasks.services import gates

CANCELLED = {"outcome": {"outcome": "cancelled"}}


@dataclass
class Question:
    request_id: object
    request: Request
    options: list[JsonObject]
    summary: str
    # What is stored if the person allows it for the session.
    scope: list[str]


class Permissions:
    def __init__(self, run: Run, client: Client, transcript: Transcript) -> None:
        self.run, self.client, self.transcript = run, client, transcript
        self.waiting: dict[int, Question] = {}
        self.has_rejected = False
        self._is_planning = run.mode == "plan"

    def consider(self, request_id: object, params: object) -> None:
        asked = dig(params, "toolCall")
        update = self.client.profile.requested_call(asked if isinstance(asked, dict) else {})
        # A request may give only the id of a call that was announced before.
        key, mask = text_at(update, "toolCallId"), self.transcript.mask
        announced = self.transcript.tool_call(key)
        # The policy judges what will really run. What is shown and stored has its secrets masked.
        shown, call = self._read(hidden := masked(mask, update), announced)
        sent = self.transcript.unmasked_tool_call(key)
        request = shown if (update, sent) == (hidden, announced) else self._read(update, sent)[0]
        diffs = [item for item in dicts_at(update, "content") if item.get("type") == "diff"]
        if announced and diffs:  # opencode shows an edit's diff nowhere else.
            self.transcript.add_tool_update({"toolCallId": key, "content": diffs})
        scope = request.scope if masked(mask, request.scope) == request.scope else _fingerprint(request.scope)
        question = Question(request_id, shown, dicts_at(params, "options"), _summary(shown, call), scope)
        allowed = [request.scope] if scope in self.run.session.allowed else []
        if request.kind == "edit" and self.run.writes and self.client.launch.is_plan_draft(request.paths):
            self._answer(question, allow=True, by="policy")
            return
        ruling = self._ruling_on(request)
        match judge(request, self.run.permissions, allowed, self._is_planning, bool(self.run.visit_id), ruling.verdict):
            case Verdict.ALLOW:
                self._answer(question, allow=True, by="policy")
            case Verdict.REFUSE:
                if ruling.rule:
                    self.transcript.add(RunEvent.Type.WARNING, ruling.reason)
                self._answer(question, allow=False, by="policy")
            case Verdict.ASK:
                self._ask(question, call, ruling)

    def collect_answers(self) -> None:
        for gate in Gate.objects.filter(pk__in=self.waiting).exclude(state=Gate.State.OPEN):
            question = self.waiting.pop(gate.pk)
            if gate.remember:
                self.run.session.allowed.append(question.scope)
                Session.objects.filter(pk=self.run.session_id).update(allowed=self.run.session.allowed)
            self._answer(question, allow=gate.state == Gate.State.APPROVED, by="person")

    def withdraw(self, because: str, request_id: object = ...) -> None:
        """Withdraw every open question, or the one that `request_id` names."""
        ids = [pk for pk, question in self.waiting.items() if request_id in (..., question.request_id)]
        for pk in ids:
            self.client.connection.respond(self.waiting.pop(pk).request_id, CANCELLED)
        if ids:
            gates.withdraw(Gate.objects.filter(pk__in=ids), because)

    def _ruling_on(self, request: Request) -> Ruling:
        client, agent = self.client, self.client.agent
        is_confined = isinstance(agent, Confined) and bool(agent.proxy)
        rulebook = rulebook_of(self.run, client.harness, is_confined, not self._is_planning, client.shell_folders)
        ruling = rulebook.objection_to(request)
        if not ruling and self.run.permissions == Policy.EDITS and not request.stays_inside:
            ruling = rulebook.ruling_on(request)
        if request.is_command and client.profile.shell_keeps_folder:
            client.shell_folders = rulebook.folders_after(request)
        return ruling or Ruling()

    def _read(self, update: JsonObject, announced: tool_calls.ToolCall) -> tuple[Request, tool_calls.ToolCall]:
        call = tool_calls.merge(announced, update, self.client.cwd)
        request = Request(
            kind=call["kind"],
            title=call["title"],
            paths=tool_calls.paths_in(update) or call.get("paths", []),
            command=tool_calls.command_in(update) or call.get("command", ""),
            input=call.get("input", ""),
            cwd=self.client.cwd,
            attachments=str(folder_of(self.run.session)),
            own_tool=call.get("own_tool", ""),
            folder=call.get("folder", ""),
            url=call.get("url", ""),
            tool=call.get("tool", ""),
        )
        return request, call

    def _ask(self, question: Question, call: tool_calls.ToolCall, ruling: Ruling) -> None:
        request = question.request
        detail: JsonObject = plan_detail(call) or {
            "command": request.command,
            "paths": [] if request.command or call.get("diffs") else call.get("paths", []),
            "diffs": call.get("diffs", []),
            "input": "" if request.command or call.get("diffs") else request.input,
            "remember": request.scope_in_words,
        }
        has_secret = masked(self.transcript.mask, ruling.proposals) != ruling.proposals
        if ruling.rule:
            detail["reason"] = self.transcript.mask.text(ruling.reason)
        elif ruling.proposals and not has_secret and (repository_id := repository_of(self.run)):
            detail |= {"rules": ruling.proposals, "repository_id": repository_id}
        with transaction.atomic(), provenance.acting(provenance.Provenance(actor=provenance.Actor.AGENT)):
            if not self.run.this_attempt().exists():
                raise Superseded
            gate = ask(self.run, Gate.Kind.PERMISSION, question.summary, detail)
            data = {"gate_id": gate.pk, "options": question.options}
            self.transcript.add(RunEvent.Type.PERMISSION, question.summary, data, shown=False)
            self.transcript.flush()
        self.waiting[gate.pk] = question

    def _answer(self, question: Question, allow: bool, by: str) -> None:
        # “Always” only as a last resort: some agents write it into the user's own config.
        kinds = ("allow_once", "allow_always") if allow else ("reject_once",)
        chosen = next((each for kind in kinds for each in question.options if each.get("kind") == kind), None)
        outcome = {"outcome": {"outcome": "selected", "optionId": chosen.get("optionId")}} if chosen else CANCELLED
        self.has_rejected |= not allow
        self._is_planning &= not (allow and question.request.kind == LEAVING_THE_PLAN)
        data = {"outcome": "allowed" if allow else "rejected", "by": by}
        self.transcript.add(RunEvent.Type.PERMISSION, question.summary, data, shown=by == "person" or not allow)
        self.client.connection.respond(question.request_id, outcome)


def _fingerprint(scope: list[str]) -> list[str]:
    """Return a digest to store in place of a scope that holds a secret."""
    return ["fingerprint", salted_hmac("permission", json.dumps(scope), algorithm="sha256").hexdigest()]


def _summary(request: Request, call: tool_calls.ToolCall) -> str:
    paths = ", ".join(call.get("paths", []))
    if request.command:
        words = _("Run %(command)s") % {"command": request.command}
    elif paths and request.kind in EDITS:
        words = _("Change %(paths)s") % {"paths": paths}
    elif paths and request.kind in READS:
        words = _("Read %(paths)s") % {"paths": paths}
    elif paths:
        words = _("Reach %(paths)s") % {"paths": paths}
    else:
        words = request.title or _("Use a tool")
    words = " ".join(words.split())
    return words if len(words) <= 200 else f"{words[:199]}…"
