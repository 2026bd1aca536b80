"""Adds, changes and removes permission rules. Only a person can."""

import re

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.acp import shell
from agents.rules.matching import Decision
from agents.rules.models import PermissionRule
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Gate, Repository
from tasks.parsing.choices import one_of
from tasks.services.gates import answer_gate
from tasks.services.timeline import record

# People copy a rule from a gate, or from Claude's settings.
AS_PASTED = re.compile(r"(?:Bash\((?P<call>.*)\)|`(?P<quoted>.*)`|(?P<bare>.*))", re.DOTALL)
QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\\.""")
ANY_REST = re.compile(r"(?:\s*…|\s\.\.\.|[\s:]\*)$")


@transaction.atomic
def save_rule(rule: PermissionRule, /, **fields: object) -> PermissionRule:
    """Check and store a rule. One for the same command in the same place is replaced."""
    provenance.require_person(_("Only a person can change a permission rule."))
    for name, value in fields.items():
        setattr(rule, name, value)
    rule.decision = one_of(Decision.values, rule.decision, _("Decision"))
    rule.command = _start_of_command(rule.command or "", rule.decision)
    if rule.repository_id is not None and not rule.removed_at:
        find(Repository, rule.repository_id)
    validate(rule)
    same = PermissionRule.objects.filter(repository=rule.repository_id, command=rule.command).exclude(pk=rule.pk)
    if not rule.pk and (stored := same.filter(decision=rule.decision).first()):
        return stored
    if not rule.removed_at:
        same.update(removed_at=timezone.now())
    rule.save()
    message = _("Removed the rule “%(rule)s”") if rule.removed_at else _("Saved the rule “%(rule)s”")
    record("rule_saved", message % {"rule": f"{rule.get_decision_display()}: {rule}"}, rule_id=rule.pk)
    return rule


def remove_rule(rule: PermissionRule, undo: bool = False) -> PermissionRule:
    return save_rule(rule, removed_at=None if undo else timezone.now())


@transaction.atomic
def allow_always(gate: Gate) -> Gate:
    """Approve a gate and add the rules that it offers. Other gates that offer no more are approved with it."""
    if gate.kind != Gate.Kind.PERMISSION or not (offered := gate.detail.get("rules")):
        raise Refused(_("Gate %(id)s offers no rule; approve it, or add a rule of your own.") % {"id": gate.pk})
    answer_gate(gate, approve=True)
    for command in offered:
        save_rule(PermissionRule(), repository_id=gate.detail["repository_id"], command=command)
    for other in Gate.objects.open().filter(kind=gate.kind, detail__repository_id=gate.detail["repository_id"]):
        if other.detail.get("rules") and set(other.detail["rules"]) <= set(offered):
            answer_gate(other, approve=True)
    return gate


def _start_of_command(typed: str, decision: str) -> str:
    pasted = AS_PASTED.fullmatch(typed.replace("\N{NO-BREAK SPACE}", " ").strip())
    assert pasted
    text = ANY_REST.sub("", "".join(filter(None, pasted.groups())).strip()).strip()
    if not text.strip("* "):
        raise Invalid(_("Give the first words of a command, such as “uv run”. For all commands, choose a policy."))
    script = shell.parse(text)
    if not script.is_plain or re.search(r"[;&|<>()#\n]", QUOTED.sub("", text)):
        raise Invalid(_("A rule names one command by its first words, with no variable, “;”, “|” or redirection."))
    if decision == Decision.ALLOW and script.commands[0][0].text.startswith("*"):
        raise Invalid(_("A rule that allows must start with a program’s name."))
    return text if re.search("[\"'\\\\]", text) else " ".join(each.text for each in script.commands[0])
