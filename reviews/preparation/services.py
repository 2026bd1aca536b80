"""Proposes a repository's setup and checks beside what its owner has set, and stores what is accepted."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.policy import for_preparing
from agents.job_queue import dispatcher
from agents.sandbox.registries import forget_project_urls
from agents.toolchains.base import SETUP
from agents.toolchains.dev_servers import DEV_SERVER
from agents.toolchains.proposals import CHECK, COPY, Proposal, propose
from agents.worktrees.layout import files_of, user_checkout
from agents.worktrees.models import Recipe
from agents.worktrees.recipes import save_recipe
from reviews.preparation.models import Finding, Outcome, Preparation
from reviews.verification.defaults import MAX_DEFAULTS, save_rules
from reviews.verification.models import DefaultCheck, Rules
from tasks.lib import provenance
from tasks.lib.branches import Branches
from tasks.lib.errors import Invalid, Outdated, Refused, find
from tasks.models import Repository
from tasks.services.repositories import require_in_place
from tasks.services.timeline import record

RECIPE_FIELDS = {SETUP: "setup", DEV_SERVER: "dev_server", COPY: "copy_files"}
KINDS = (SETUP, CHECK, DEV_SERVER, COPY)
# The source of what the owner has set.
OWN = ""
# In `Preparation.applied`, beside the kinds: the paths that each check was given.
PATHS = "paths"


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
    """Propose settings from the default branch's files. What the owner has set replaces the proposals of its kind."""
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
    if provenance.is_person():
        forget_project_urls(repository.path)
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
        dispatcher.dispatch()
    return preparation


def prepare_again(preparation_id: int) -> None:
    """Repeat a preparation with what was accepted for it, and nothing new."""
    earlier = find(Preparation, preparation_id)
    offered = {each.value for each in offer_for(earlier.repository).proposals}
    prepare(earlier.repository, without=offered - {each["value"] for each in earlier.accepted})


def finding_of(proposal: Proposal) -> Finding:
    outcome = Outcome.NOT_RUN if proposal.obstacle or proposal.kind not in (SETUP, CHECK) else Outcome.WAITING
    return Finding(proposal.kind, proposal.value, proposal.source, outcome.value, note=proposal.obstacle)


def owners_settings(repository: Repository) -> dict[str, str]:
    """Return the settings that a person has written or changed, by kind."""
    applied: dict[str, str] = {}
    for each in _applied(repository):
        applied |= each
    recipe, rules = Recipe.of(repository), Rules.of(repository)
    present = {kind: getattr(recipe, name) for kind, name in RECIPE_FIELDS.items()} | {CHECK: rules.checks}
    return {kind: text for kind, text in present.items() if text and text != applied.get(kind)}


@transaction.atomic
def apply(preparation: Preparation, entries: list[tuple[Proposal, list[Finding]]]) -> None:
    """Store the proposals that passed their trial. A setting that the owner has set, even meanwhile, stays."""
    repository, theirs = preparation.repository, owners_settings(preparation.repository)
    recipe, rules = Recipe.of(repository), Rules.of(repository)
    ours = [
        (proposal, each)
        for proposal, findings in entries
        for each in findings
        if proposal.source != OWN and proposal.kind not in theirs
    ]

    def is_wanted(proposal: Proposal, finding: Finding) -> bool:
        if finding.kind not in (SETUP, CHECK):
            return not proposal.obstacle
        # A check stays on when the base turns red, or the task that mends it would go unchecked.
        is_kept = finding.outcome in (Outcome.FAILED, Outcome.NOT_RUN) and finding.value in rules.commands
        return finding.outcome == Outcome.PASSED or is_kept

    chosen = {
        kind: {each.value: proposal for proposal, each in ours if each.kind == kind and is_wanted(proposal, each)}
        for kind in KINDS
    }
    texts = {
        kind: "\n".join(list(values)[:MAX_DEFAULTS] if kind == CHECK else values) for kind, values in chosen.items()
    }
    if recipe.setup and any(each.kind == SETUP and each.outcome != Outcome.PASSED for _proposal, each in ours):
        texts[SETUP] = recipe.setup  # One bad day must not cost a setup that has worked.
    applied = {kind: text for kind, text in texts.items() if text and kind not in theirs}
    for _proposal, each in ours:
        each.is_switched_on = f"\n{each.value}\n" in f"\n{applied.get(each.kind, '')}\n"
    if fields := {name: applied[kind] for kind, name in RECIPE_FIELDS.items() if kind in applied}:
        save_recipe(repository, **fields)
    paths = {command: proposal.paths for command, proposal in chosen[CHECK].items()}
    if CHECK in applied:
        save_rules(repository, checks=applied[CHECK], options=_with_new_paths(rules, paths))
    preparation.this_attempt().update(applied=applied | {PATHS: paths})


def _with_new_paths(rules: Rules, paths: dict[str, list[str]]) -> Iterator[DefaultCheck]:
    """Yield each check with its proposed paths, unless the owner has changed those that were proposed before."""
    present, before = {each.command: each for each in rules.default_checks}, dict[str, list[str]]()
    for each in _applied(rules.repository):
        before |= each.get(PATHS, {})
    for command, proposed in paths.items():
        check = present.get(command, DefaultCheck(command))
        if command not in present or check.paths == before.get(command, []):
            yield DefaultCheck(command, proposed, check.retries)


def _applied(repository: Repository) -> list[dict]:
    """List what each of the repository's preparations stored, the oldest first."""
    return list(repository.preparations.order_by("pk").values_list("applied", flat=True))
