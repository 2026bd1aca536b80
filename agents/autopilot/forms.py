from django import forms

from agents.plans.models import Plan
from tasks.forms import Changes, Text


class PlansForm(Changes):
    plan_ids = forms.ModelMultipleChoiceField(Plan.objects.all(), required=False)

    def clean_plan_ids(self) -> list[int]:
        return [plan.pk for plan in self.cleaned_data["plan_ids"]]


class AutopilotForm(PlansForm):
    workflow = Text()
    max = forms.IntegerField()
    budget = forms.DecimalField(required=False)
    stack_depth = forms.IntegerField(required=False)
    harness_id = Text()
    fallback_harness_id = Text()
    permissions = Text()
