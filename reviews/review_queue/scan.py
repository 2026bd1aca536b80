"""Asks GitHub which pull requests wait for the user's review, and which open ones they have reviewed."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.references import github_repository_of
from items.sources.base import documented_shape
from reviews import options
from reviews.options import plain_login
from reviews.review_queue.lookups import facts_of
from reviews.review_queue.models import PullRequest, Scan
from reviews.store.layout import key_of
from tasks.lib import provenance
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.models import Dismissal, Repository
from tasks.services.timeline import record

Request = PullRequest.Request
# The later wins a tie.
SEARCHES = {Request.REVIEWED: "reviewed-by:@me", Request.REQUESTED: "review-requested:@me"}
PER_PAGE = 100
INBOX_KIND = "review_request"


@dataclass(frozen=True)
class Policy:
    includes_others: bool
    # The repositories that differ from that, and the authors who are left out, in lower case.
    exceptions: frozenset[str]
    authors: tuple[str, ...]

    @classmethod
    def current(cls) -> "Policy":
        """Read the policy from the settings. Of two checkouts of one repository, the one that excludes it counts."""
        chosen = (
            Repository.objects.exclude(review_scan="default")
            .order_by("-review_scan")
            .values_list("remote_url", "review_scan")
        )
        choices = {github_repository_of(url).lower(): choice for url, choice in chosen}
        usual = options.SCAN_DEFAULT.get()
        exceptions = frozenset(name for name, choice in choices.items() if name and choice != usual)
        return cls(usual == "include", exceptions, options.SCAN_EXCLUDE_AUTHORS.get())

    def keeps(self, repository: str, author: str) -> bool:
        return (
            self.includes_others != (repository.lower() in self.exceptions) and plain_login(author) not in self.authors
        )

    def listed(self) -> QuerySet[PullRequest]:
        """Return the pull requests that the scan has found and that this policy keeps."""
        spellings = [each for login in self.authors for each in (login, f"{login}[bot]")]
        rows = PullRequest.objects.exclude(request_source="").alias(name=Lower("repository"), login=Lower("author"))
        is_exception = Q(name__in=["", *sorted(self.exceptions)])
        return rows.exclude(login__in=spellings).filter(~is_exception if self.includes_others else is_exception)


def scan(origin: str = "manual") -> None:
    """Search GitHub, and store what the policy keeps. A search that fails or is cut short drops no row."""
    provenance.require_person(_("Only a person can scan for review requests."))
    with locked("review-scan"):
        if origin != "manual" and not is_due():
            return
        found: dict[str, JsonObject] = {}
        errors, whole = [], []
        for source, words in SEARCHES.items():
            try:
                if _search(words, source, found):
                    whole.append(source)
            except FetchFailed as cause:
                errors.append(str(cause))
        policy = Policy.current()
        kept = {key: each for key, each in found.items() if policy.keeps(each["repository"], each["author"])}
        _store(kept, [] if errors else whole)
        with transaction.atomic():
            Scan.objects.all().delete()
            Scan.objects.create(origin=origin, found=len(found), kept=len(kept), error=" ".join(dict.fromkeys(errors)))
            if origin == "manual" or found or errors:
                record("review_scan", _("Scanned GitHub for review requests"))


def is_due() -> bool:
    every, last = options.SCAN_INTERVAL.get(), Scan.objects.first()
    return bool(every) and (not last or timezone.now() - last.last_run_at >= (every or timedelta()))


def describe_scan() -> dict[str, object]:
    every, last = options.SCAN_INTERVAL.get(), Scan.objects.first()
    return {
        "interval": options.SCAN_INTERVAL.text(),
        "enabled": bool(every),
        "interval_seconds": every.total_seconds() if every else None,
        "default": options.SCAN_DEFAULT.get(),
        "stored": Policy.current().listed().count(),
        "last_run_at": last.last_run_at if last else None,
        "next_run_at": last.last_run_at + every if last and every else None,
        "found": last.found if last else 0,
        "kept": last.kept if last else 0,
        "error": (last.error or None) if last else None,
        "origin": last.origin if last else None,
    }


def _search(words: str, source: str, found: dict[str, JsonObject]) -> bool:
    """Add one search's results to `found` as they come. Return False if the limit cut them short."""
    from items.sources.github import GitHub, trim_issue  # noqa: PLC0415 - httpx is slow to load

    github, limit, seen = GitHub(), options.SCAN_LIMIT.get(), 0
    github.require_token()
    url = "/search/issues?" + urlencode(
        {"q": f"is:pr is:open {words}", "sort": "updated", "per_page": min(limit, PER_PAGE)}
    )
    with documented_shape("GitHub"):
        while True:
            answer = (reply := github.request("GET", url)).json()
            for issue in answer["items"][: limit - seen]:
                name, trimmed = "/".join(issue["repository_url"].split("/")[-2:]), trim_issue(issue)
                place = {"repository": name, "number": trimmed["number"], "request_source": source}
                found[key_of(name, trimmed["number"])] = facts_of(trimmed) | place
            seen = min(seen + len(answer["items"]), limit)
            if answer.get("incomplete_results"):
                raise FetchFailed(_("GitHub’s search timed out, so its answer is not complete."))
            if seen >= limit or not answer["items"] or not (url := reply.next_url):
                return seen >= answer.get("total_count", seen)


def _store(kept: dict[str, JsonObject], whole: list[Request]) -> None:
    rows = list(kept.items())
    for start in range(0, len(rows), PER_PAGE):
        with transaction.atomic():
            for key, fields in rows[start : start + PER_PAGE]:
                pull = PullRequest.objects.filter(key=key).first() or PullRequest(key=key)
                if pull.request_source == Request.REQUESTED and Request.REQUESTED not in whole:
                    fields["request_source"] = pull.request_source
                elif pull.pk and pull.request_source != fields["request_source"]:  # Asked again, after a dismissal.
                    Dismissal.objects.filter(kind=INBOX_KIND, object_id=pull.pk).delete()
                vars(pull).update(fields, first_seen_at=pull.first_seen_at or timezone.now())
                pull.save()
    with transaction.atomic():
        gone = PullRequest.objects.filter(request_source__in=whole).exclude(key__in=kept)
        gone.update(request_source="", first_seen_at=None)
