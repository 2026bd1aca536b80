from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.harnesses.environment import harness_environment
from agents.harnesses.models import Harness
from agents.rules import services
from agents.rules.agent_settings import rules_of
from agents.rules.forms import RuleForm
from agents.rules.matching import Decision, Subject
from agents.rules.models import PermissionRule
from tasks.lib.errors import find
from tasks.lib.web.responses import dialog, done
from tasks.models import Gate, Repository

SHOWN = 500


def index(request: HttpRequest) -> HttpResponse:
    rules = PermissionRule.objects.select_related("repository").order_by("repository__name", "repository", "command")
    found = (each for harness in Harness.objects.all() for each in rules_of(harness, harness_environment(harness)))
    of_commands = (each for each in found if each.subject == Subject.COMMAND)
    own = dict.fromkeys(each for each in of_commands if each.decision == Decision.DENY or not each.is_blanket)
    context = {"rules": rules[:SHOWN], "own_rules": sorted(own, key=lambda each: each.source)[:SHOWN]}
    return render(request, "agents/rules/rules.html", context)


def edit(request: HttpRequest, rule_id: int | None = None) -> HttpResponse:
    rule = find(PermissionRule, rule_id) if rule_id else PermissionRule()
    if request.method != "POST":
        context = {"rule": rule, "decisions": Decision.choices[::-1], "repositories": Repository.objects.all()}
        return dialog(request, "agents/rules/rule.html", context)
    services.save_rule(rule, **RuleForm(request.POST).given())
    return done(request)


@require_POST
def remove(request: HttpRequest, rule_id: int) -> HttpResponse:
    services.remove_rule(find(PermissionRule, rule_id))
    return done(request, _("Removed the rule."), undo=reverse("rule_restore", args=[rule_id]))


@require_POST
def restore(request: HttpRequest, rule_id: int) -> HttpResponse:
    services.remove_rule(find(PermissionRule.with_removed.all(), rule_id), undo=True)
    return done(request)


@require_POST
def allow_always(request: HttpRequest, gate_id: int) -> HttpResponse:
    services.allow_always(find(Gate, gate_id))
    return done(request)
