"""Choices that a browser keeps for itself. They are cookies, so that the first render already has them."""

from collections.abc import Collection

from django.http import HttpRequest, HttpResponse

YEAR = 365 * 24 * 3600


def recall(request: HttpRequest, name: str) -> str:
    return request.COOKIES.get(f"agentic_{name}", "")


def remember(response: HttpResponse, name: str, value: str) -> None:
    response.set_cookie(f"agentic_{name}", value, max_age=YEAR, httponly=True, samesite="Lax")


def choice(request: HttpRequest, name: str, values: Collection[str], default: str) -> str:
    """Return the value in the URL, else the one last picked in this browser, else the default."""
    return next((each for each in (request.GET.get(name), recall(request, name)) if each and each in values), default)
