"""The tools and workflows that there are. Of two workflows with one name, the one nearer to the task counts."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path

from django.db.models import F, Q
from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.workflows.definition import Definition
from agents.workflows.extensions.models import Extension
from agents.workflows.extensions.plugin_api import PluginApi, Tool
from agents.workflows.models import Workflow
from tasks.lib.errors import Invalid, NotFound

# Modules with a `register(agentic)`. A higher area adds its own.
BUILT_IN = ["agents.workflows.built_in"]
# Folders of YAML files.
SHIPPED = [Path(__file__).with_name("shipped")]


@lru_cache(1)
def built_in() -> PluginApi:
    plugin_api = PluginApi()
    for module in BUILT_IN:
        import_module(module).register(plugin_api)
    return plugin_api


@dataclass
class Entry:
    name: str
    source: str
    # `shipped`, `extension` or `yours`.
    origin: str
    repository_id: int | None = None
    extension: Extension | None = None
    row: Workflow | None = None
    # None if it has problems, as when one of its tools was removed.
    definition: Definition | None = None
    problems: list[str] = field(default_factory=list)


class Catalog:
    """The tools and workflows that a task of one repository has. With no repository, those that every task has."""

    def __init__(self, repository_id: int | None = None) -> None:
        self.repository_id = repository_id
        self._scope = Q(repository=None) | Q(repository=repository_id or 0)
        self.tools: dict[str, Tool] = dict(built_in().tools)
        self.owners: dict[str, Extension] = {}
        self._clashes: dict[Extension, list[str]] = {}
        self.extensions = list(
            Extension.objects.filter(self._scope).order_by(F("repository").asc(nulls_first=True), "pk")
        )
        for extension in self.extensions:
            for tool in (Tool(**each) for each in extension.tools):
                self._add(tool, extension)

    def _add(self, tool: Tool, extension: Extension) -> None:
        owner = self.owners.get(tool.name)
        if tool.name in self.tools and (not owner or owner.repository_id == extension.repository_id):
            cause = _("Its tool “%(name)s” is not used, as %(other)s has one of that name.")
            self._clashes.setdefault(extension, []).append(cause % {"name": tool.name, "other": owner or "Agentic"})
        else:
            self.tools[tool.name], self.owners[tool.name] = tool, extension

    @cached_property
    def harnesses(self) -> list[str]:
        return list(Harness.objects.values_list("pk", flat=True))

    def parse(self, source: str) -> Definition:
        from agents.workflows.parser import parse  # noqa: PLC0415 - the engine needs only the tools

        return parse(source, self.tools, self.harnesses)

    @cached_property
    def entries(self) -> list[Entry]:
        """Every workflow, the nearest to the task last."""
        found = [
            Entry(path.stem, path.read_text("utf-8"), "shipped")
            for folder in SHIPPED
            for path in sorted(folder.glob("*.yaml"))
        ]
        for extension in self.extensions:
            found += [
                Entry(each["place"], each["source"], "extension", extension.repository_id, extension)
                for each in extension.workflows
            ]
        for row in Workflow.objects.filter(self._scope):
            found.append(Entry(row.name, row.source, "yours", row.repository_id, row=row))
        for entry in found:
            try:
                entry.definition = self.parse(entry.source)
                entry.name, entry.definition.is_shipped = entry.definition.name, entry.origin == "shipped"
            except Invalid as problems:
                entry.problems = str(problems).splitlines()
        return sorted(found, key=lambda entry: bool(entry.repository_id))

    @cached_property
    def workflows(self) -> dict[str, Entry]:
        named = {entry.name: entry for entry in self.entries if entry.definition or entry.row}
        return dict(sorted(named.items()))

    def entry(self, name: str) -> Entry:
        if entry := self.workflows.get(name.strip()):
            return entry
        facts = {"name": name, "names": ", ".join(self.workflows)}
        raise NotFound(_("There is no workflow “%(name)s”; there are: %(names)s.") % facts)

    def definition(self, name: str) -> Definition:
        if (entry := self.entry(name)).definition:
            return entry.definition
        raise Invalid("\n".join([_("The workflow “%(name)s” has problems.") % {"name": name}, *entry.problems]))

    def problems_of(self, extension: Extension) -> list[str]:
        """Return what is wrong with an extension. A broken workflow is named by its place in the extension."""
        broken = [entry for entry in self.entries if entry.extension == extension]
        causes = [f"{entry.name}: {cause.partition(': ')[2]}" for entry in broken for cause in entry.problems]
        return [*filter(None, [extension.error]), *self._clashes.get(extension, []), *causes]


def every_catalog() -> list[Catalog]:
    """Return the common catalog, then that of each repository which has something of its own."""
    own = {
        pk
        for model in (Workflow, Extension)
        for pk in model.objects.filter(repository__isnull=False, repository__removed_at=None).values_list(
            "repository", flat=True
        )
    }
    return [Catalog(pk) for pk in (None, *sorted(own))]


def every_workflow() -> list[Entry]:
    return [
        entry
        for each in every_catalog()
        for entry in each.workflows.values()
        if entry.repository_id == each.repository_id
    ]


def every_extension() -> list[tuple[Extension, list[str], list[str]]]:
    """Return each extension with the names of its usable workflows, and its problems."""
    return [
        (
            extension,
            [entry.name for entry in each.entries if entry.extension == extension and entry.definition],
            each.problems_of(extension),
        )
        for each in every_catalog()
        for extension in each.extensions
        if extension.repository_id == each.repository_id
    ]
