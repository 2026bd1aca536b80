"""The REST API: every area's routes, and one way to report errors."""

import json
import re
from importlib.metadata import version

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Status, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

from agentic_site.access.identity import identify
from agentic_site.server.doctor import examine
from agentic_site.server.health import describe_health
from tasks.lib import disk
from tasks.lib.errors import Invalid, Refused
from tasks.lib.features import feature_modules
from tasks.lib.json_types import JsonObject
from tasks.lib.provenance import Client
from tasks.lib.web.api import agents_too, as_json, people_only
from tasks.services.done_rule import ChecksUnmet

AREAS = [
    "agentic_site.pages.task_api",
    "agentic_site.pages.search_api",
    "agentic_site.pages.start_api",
    "agentic_site.access.api",
    "agentic_site.import_export.api",
    "agentic_site.notifications.api",
    "agentic_site.themes.api",
    "agentic_site.server.updates.api",
    "tasks.api.contents",
    "tasks.api.graph",
    "tasks.api.people",
    "tasks.api.tags",
    "tasks.api.history",
    "tasks.api.inbox",
    "stack.api",
    "tasks.api.timeline",
    "tasks.api.gates",
    "tasks.api.repositories",
    "items.api.refresh",
    "tasks.api.settings",
    "items.api.items",
    "items.api.github",
    "agents.runs.questions_api",
    "reviews.review_queue.feedback_api",
]
UNSTORABLE = re.compile(r"[\ud800-\udfff]|(?<!\\)(?:\\\\)*\\u0000")


class TextParser(Parser):
    def parse_body(self, request: HttpRequest) -> JsonObject:
        body = super().parse_body(request)
        if UNSTORABLE.search(json.dumps(body, ensure_ascii=False)):
            raise Invalid(_("The body holds a NUL character or half of a surrogate pair; send plain text."))
        return body


class Renderer(JSONRenderer):
    def render(self, request: HttpRequest, data: object, *, response_status: int) -> bytes:
        return as_json(data)


api = NinjaAPI(
    title="Agentic",
    version=version("agentic"),
    description="Send `Authorization: Bearer <token>`. Lists are bare arrays, paged by `limit` and a `Link` header.",
    auth=people_only,
    parser=TextParser(),
    renderer=Renderer(),
    docs=Swagger(settings={"validatorUrl": None}),
    urls_namespace="api",
)
for area in AREAS:
    api.add_router("", f"{area}.router")
for module in (*feature_modules("agents", "api"), *feature_modules("reviews", "api")):
    api.add_router("", module.router)


@api.get("/health", auth=None, tags=["server"])
def health(request: HttpRequest) -> dict[str, str]:
    """Says whether the app is up, with no token. It answers 200 even if its `status` is `failed`, for a full disk."""
    if not (full := disk.full(*disk.own_folders())):
        return {"status": "ok"}
    is_known = identify(request.headers, None, Client.API)
    return {"status": "failed", "detail": str(full) if is_known else _("A disk that Agentic writes to is full.")}


@api.get("/health/details", response={200: JsonObject, 503: JsonObject}, tags=["server"])
def health_details(request: HttpRequest) -> Status[dict[str, object]]:
    """Reports on the database, workers, queue and disk, each with a `status` and figures. 503 if one has failed."""
    report = describe_health()
    return Status(503 if report["status"] == "failed" else 200, report)


@api.get("/doctor", auth=agents_too, tags=["server"])
def doctor(request: HttpRequest) -> list[dict[str, str]]:
    """Lists the doctor's findings, each with its `name`, `status` (ok, warning or failed), `detail` and `remedy`."""
    return examine()


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=error.status)


@api.exception_handler(ChecksUnmet)
def checks_unmet(request: HttpRequest, error: ChecksUnmet) -> HttpResponse:
    way_on = _("Meet them, or set Done anyway with --force (in the API, “force”).")
    checks = [{"id": each.pk, "task_id": each.task_id, "text": each.text} for each in error.checks]
    return api.create_response(request, {"detail": f"{error} {way_on}", "unmet_checks": checks}, status=error.status)


@api.exception_handler(ValidationError)
def malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    first = error.errors[0]
    field = ".".join(str(part) for part in first["loc"] if part not in ("body", "query", "path", "paging")) or "body"
    return api.create_response(request, {"detail": f"{field}: {first['msg']}."}, status=422)


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Report a body that cannot be read. ninja wraps the cause in an HttpError."""
    cause = error.__cause__
    if isinstance(cause, Refused):
        return refused(request, cause)
    detail = _("The body is not valid JSON: %(cause)s.") % {"cause": cause} if cause else str(error)
    return api.create_response(request, {"detail": detail}, status=error.status_code)


@api.exception_handler(OverflowError)
def out_of_range(request: HttpRequest, error: OverflowError) -> HttpResponse:
    """Report an id, a count or a date that is past what the database holds."""
    detail = _("A number or a date is out of range: %(cause)s.") % {"cause": error}
    return api.create_response(request, {"detail": detail}, status=422)


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return api.create_response(request, {"detail": _("The body is over the limit of 30 MB.")}, status=413)
