"""Proposing a repository's setup and checks beside what its owner has set, and accepting that."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Recipe
from agents.runs import queue
from agents.sandbox.choosing import for_preparing
from agents.toolchains.base import SETUP
from agents.toolchains.dev_servers import DEV_SERVER
from agents.toolchains.proposals import CHECK, COPY, Proposal, propose
from agents.worktrees.layout import files_of, user_checkout
from agents.worktrees.recipes import save_recipe
from reviews.models import DefaultCheck, Preparation, Rules
from reviews.preparation.models import Finding, Outcome
from reviews.verifying.defaults import MAX_DEFAULTS, save_rules
from tasks import provenance
from tasks.branches import Branches
from tasks.errors import Invalid, Outdated, Refused
from tasks.models import Repository
from tasks.services.repositories import require_in_place
from tasks.services.timeline import record

RECIPE_FIELDS = {SETUP: "setup", DEV_SERVER: "dev_server", COPY: "copy_files"}
KINDS = (SETUP, CHECK, DEV_SERVER, COPY)
# The source of what the owner has set.
OWN = ""


@dataclass
class Offer:
    """What preparing a repository would do."""

    repository: Repository
    commit: str
    proposals: list[Proposal]
    notes: list[str]
    sandbox: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.proposals).encode()).hexdigest()[:16]

    @property
    def has_anything(self) -> bool:
        return any(not each.obstacle for each in self.proposals)


def offer_for(repository: Repository) -> Offer:
    """Read the default branch's files. What the owner has set takes the place of the proposals of its kind."""
    require_in_place(repository)
    base = repository.default_branch or "HEAD"
    if not (commit := Branches(repository.path).resolve(base)):
        facts = {"name": repository, "branch": base}
        raise Refused(_("%(name)s has no branch “%(branch)s”; set another default branch.") % facts)
    checkout = files_of(theirs) if (theirs := user_checkout(repository.path)) else repository.path
    proposals, notes = propose(repository.path, commit, checkout)
    for kind, text in owners_settings(repository).items():
        values = Rules(checks=text).commands if kind == CHECK else text.splitlines() if kind == COPY else [text]
        proposals = [each for each in proposals if not (each.kind == kind and each.value in values)]
        for each in proposals:
            each.obstacle = _("You have set your own.") if each.kind == kind else each.obstacle
        proposals = [*(Proposal(kind, value, OWN) for value in values), *proposals]
    proposals.sort(key=lambda each: KINDS.index(each.kind))
    return Offer(repository, commit, proposals, notes, str(for_preparing(repository)))


def prepare(repository: Repository, without: Collection[str] = (), expected: str = "") -> Preparation:
    """Accept the proposals but for those in `without`, and queue their trial. `expected` is the offer's fingerprint."""
    provenance.require_person(_("Only a person can prepare a repository."))
    offer = offer_for(repository)
    if expected and expected != offer.fingerprint:
        raise Outdated(_("The proposals have changed since they were shown. Look at them, then try again."))
    if unknown := set(without) - {each.value for each in offer.proposals}:
        raise Invalid(_("“%(value)s” is not among the proposals; give one as it is listed.") % {"value": min(unknown)})
    accepted = [each for each in offer.proposals if each.value not in without]
    with transaction.atomic():
        if under_way := repository.preparations.active().first():
            return under_way
        preparation = repository.preparations.create(
            commit=offer.commit,
            notes=offer.notes,
            sandbox=offer.sandbox,
            accepted=[asdict(each) for each in accepted],
            results=[asdict(finding_of(each)) for each in accepted],
        )
        message = _("Accepted the proposed setup and checks of %(name)s") % {"name": repository}
        record("preparation_queued", message, preparation_id=preparation.pk)
        queue.dispatch()
    return preparation


def finding_of(proposal: Proposal) -> Finding:
    outcome = Outcome.NOT_RUN if proposal.obstacle or proposal.kind not in (SETUP, CHECK) else Outcome.WAITING
    return Finding(proposal.kind, proposal.value, proposal.source, outcome.value, note=proposal.obstacle)


def owners_settings(repository: Repository) -> dict[str, str]:
    """The settings that a person has written or changed, by kind."""
    applied: dict[str, str] = {}
    for each in repository.preparations.exclude(applied={}).order_by("pk").values_list("applied", flat=True):
        applied |= each
    recipe, rules = Recipe.of(repository), Rules.of(repository)
    present = {kind: getattr(recipe, name) for kind, name in RECIPE_FIELDS.items()} | {CHECK: rules.checks}
    return {kind: text for kind, text in present.items() if text and text != applied.get(kind)}


@transaction.atomic
def apply(preparation: Preparation, proved: list[tuple[Proposal, Finding]]) -> None:
    """Store what has proved good, in the settings that the owner has not set, also while the trial ran."""
    repository, theirs = preparation.repository, owners_settings(preparation.repository)
    chosen = [
        (proposal, finding) for proposal, finding in proved if proposal.source != OWN and proposal.kind not in theirs
    ]
    checks = [(proposal, finding) for proposal, finding in chosen if proposal.kind == CHECK][:MAX_DEFAULTS]
    chosen = [*(each for each in chosen if each[0].kind != CHECK), *checks]
    texts = {kind: "\n".join(finding.value for _proposal, finding in chosen if finding.kind == kind) for kind in KINDS}
    for _proposal, finding in chosen:
        finding.is_switched_on = True
    # A check that is on stays on when the base turns red, or the task that mends it would go unchecked.
    rules = Rules.of(repository)
    tried = {each["value"] for each in preparation.results if each["outcome"] in (Outcome.FAILED, Outcome.NOT_RUN)}
    kept = [command for command in rules.commands if command in tried]
    texts[CHECK] = "\n".join(dict.fromkeys([*kept, *texts[CHECK].splitlines()]))
    applied = {kind: text for kind, text in texts.items() if text and kind not in theirs}
    if fields := {name: applied[kind] for kind, name in RECIPE_FIELDS.items() if kind in applied}:
        save_recipe(repository, **fields)
    if CHECK in applied:
        options = [
            DefaultCheck(each.value, proposal.paths) for proposal, each in checks if each.value not in rules.commands
        ]
        save_rules(repository, applied[CHECK], options=options)
    preparation.this_attempt().update(applied=applied)
