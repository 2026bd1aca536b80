"""Validators of a harness's fields. The first migration names this module, so they stay here."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _


def validate_arguments(value: object) -> None:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ValidationError(_("Give a list of strings."))


def validate_variables(value: object) -> None:
    if not isinstance(value, dict) or not all(
        name.isidentifier() and isinstance(text, str) for name, text in value.items()
    ):
        raise ValidationError(_("Give names of letters, digits and underscores, each with a string."))
