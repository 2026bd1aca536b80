from django import forms

from tasks.forms import Changes, Ids, Text


class PromptForm(Changes):
    kind = Text()
    label = Text()
    template = Text()


class ResearchForm(Changes):
    topic = Text()
    harness_id = Text()
    item_ids = Ids()
    limit = forms.IntegerField()
