from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.rules.matching import Decision, Rule, strictest_first
from tasks.models import Repository
from tasks.models.hideable import Hideable


class PermissionRule(Hideable):
    """What becomes of an agent's commands that start with certain words."""

    # None for every repository, and for work outside any.
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="permission_rules")
    decision = models.CharField(max_length=10, choices=Decision, default=Decision.ALLOW)
    # Words as a shell splits them. `*` stands for any text.
    command = models.CharField(max_length=1000)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("permission rule")
        ordering = ["command", "id"]

    def __str__(self) -> str:
        return f"{self.command} …"

    @classmethod
    def holding_in(cls, repository_id: int | None) -> list[Rule]:
        rows = cls.objects.filter(models.Q(repository=None) | models.Q(repository=repository_id or 0))
        return strictest_first(Rule.for_command(Decision(each.decision), f"{each.command} *") for each in rows)
