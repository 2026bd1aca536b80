import json

from django import forms
from django.utils.translation import gettext as _

from agents.monitor.review import Remark
from tasks.forms import Changes, Text
from tasks.lib.json_types import JsonObject


class HandoffForm(Changes):
    harness_id = Text()
    note = Text()
    permissions = Text()
    force = forms.BooleanField(required=False)


class ReviewForm(Changes):
    """A review of a session's diff. Each `comment` comes with a `place`: its path, line, side and code, as JSON."""

    text = Text()
    force = forms.BooleanField(required=False)

    def clean(self) -> JsonObject:
        pairs = zip(self.data.getlist("place"), self.data.getlist("comment"), strict=False)  # type: ignore[attr-defined]
        return self.cleaned_data | {"comments": [_remark(place, text) for place, text in pairs if text.strip()]}


def _remark(place: str, text: str) -> Remark:
    try:
        path, line, is_removed_line, code = json.loads(place)
        return Remark(str(path), int(line), text.replace("\r\n", "\n"), bool(is_removed_line), str(code))
    except (ValueError, TypeError, OverflowError):
        raise forms.ValidationError(_("A comment does not say which line it is on.")) from None
