"""The language setting. Pages follow the browser until a language is picked; workers then use that one too."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from tasks.lib.options import Option
from tasks.lib.translatable import StrOrPromise

AUTOMATIC = "auto"
CHOICES: dict[str, StrOrPromise] = {AUTOMATIC: _("As the browser asks"), **dict(settings.LANGUAGES)}


def _code(text: str) -> str:
    if (code := text.lower().replace("_", "-")) not in CHOICES:
        raise ValueError(", ".join(CHOICES))
    return code


LANGUAGE = Option(
    "language",
    _code,
    AUTOMATIC,
    _("Language"),
    _("A model made the translations. What is already on the timeline stays as it was written."),
    page="appearance",
    choices=CHOICES,
)


def chosen_or_english() -> str:
    return settings.LANGUAGE_CODE if (code := LANGUAGE.get()) == AUTOMATIC else code


def in_chosen_language() -> AbstractContextManager[object]:
    return translation.override(chosen_or_english())


def chosen_language(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Make the middleware that shows pages in the picked language. The API answers in the one that is asked for."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/api/") and (code := LANGUAGE.get()) != AUTOMATIC:
            translation.activate(code)
        return get_response(request)

    return middleware
