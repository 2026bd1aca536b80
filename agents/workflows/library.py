"""Storing and removing the owner's workflows. One that is under way keeps the definition that it started with."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.workflows.catalog import Catalog
from agents.workflows.extensions.discovery import scan
from agents.workflows.models import Workflow
from tasks.lib import provenance
from tasks.lib.errors import Refused, find
from tasks.models import Repository
from tasks.services.timeline import record


def catalog_of(repository_id: int | None) -> Catalog:
    """Return a repository's catalog, with the extensions as they are on disk. Call it outside any transaction."""
    scan()
    return Catalog(repository_id and find(Repository, repository_id).pk)


def save_workflow(source: str, repository_id: int | None = None, expected: str | None = None) -> Workflow:
    """Store a workflow, and hide the one of its name. `expected` is that one's text as the editor read it."""
    provenance.require_person(_("Only a person can store a workflow."))
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    name = catalog_of(repository_id).parse(source).name
    with transaction.atomic():
        if old := Workflow.objects.filter(name=name, repository=repository_id).first():
            if old.source == source:
                return old
            if expected is not None and expected.replace("\r\n", "\n").strip() != old.source.strip():
                raise Refused(
                    _("A “%(name)s” is stored that you have not opened; give yours another name, or open that.")
                    % {"name": name}
                )
        return _put(Workflow(name=name, repository_id=repository_id, source=source))


@transaction.atomic
def remove_workflow(name: str, repository_id: int | None = None) -> Workflow:
    provenance.require_person(_("Only a person can remove a workflow."))
    entry = Catalog(repository_id).entry(name)
    if not entry.row:
        raise Refused(
            _("“%(name)s” comes with %(owner)s; add one of that name to replace it.")
            % {"name": name, "owner": entry.extension or "Agentic"}
        )
    if entry.repository_id != repository_id:
        raise Refused(_("“%(name)s” is not that repository’s own; leave out --local.") % {"name": name})
    Workflow.objects.filter(pk=entry.row.pk).update(removed_at=timezone.now())
    record("workflow_removed", _("Removed the workflow %(name)s") % {"name": name}, workflow_id=entry.row.pk)
    return entry.row


def restore_workflow(workflow: Workflow) -> Workflow:
    """Bring back a workflow that was removed, or an earlier version."""
    provenance.require_person(_("Only a person can store a workflow."))
    return _put(workflow)


@transaction.atomic
def _put(workflow: Workflow) -> Workflow:
    Workflow.objects.filter(name=workflow.name, repository=workflow.repository_id).update(removed_at=timezone.now())
    workflow.removed_at = None
    workflow.save()
    record("workflow_saved", _("Saved the workflow %(name)s") % {"name": workflow}, workflow_id=workflow.pk)
    return workflow
