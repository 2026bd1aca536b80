from django import forms

from tasks.forms import Changes, Ids, Text


class PlaceForm(Changes):
    task_id = forms.IntegerField(required=False)
    worktree_id = forms.IntegerField(required=False)
    cwd = Text()


class LaunchForm(Changes):
    prompt = Text()
    template_id = forms.IntegerField(required=False)


class TemplateForm(Changes):
    provider = Text()
    intent = Text()
    name = Text()
    command = Text()
    is_enabled = forms.BooleanField(required=False)
    is_default = forms.BooleanField(required=False)


class OrderForm(Changes):
    order = Ids()
