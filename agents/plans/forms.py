from django import forms

from tasks.forms import Changes, Ids, Text


class PlanForm(Changes):
    goal = Text()
    mode = Text()
    repository_id = forms.IntegerField(required=False)
    harness_id = Text()
    item_ids = Ids()
