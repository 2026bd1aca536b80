from django import forms

from tasks.forms import Changes, Text


class RecipeForm(Changes):
    copy_files = Text()
    setup = Text()
    teardown = Text()
    dev_server = Text()
    sandbox = Text()
    allowances = Text()


class WorktreeForm(Changes):
    repository_id = forms.IntegerField(required=False)
    branch = Text()
    base = Text()
