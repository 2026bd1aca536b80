"""The process that carries out a large import, so that it slows no page and its memory is given back."""

# ruff: noqa: PLC0415 - models can be imported only after django.setup()
import gc
import sys

import django

from agentic_site.config.lifeline import die_with_supervisor


def main(import_id: str) -> None:
    die_with_supervisor()
    django.setup()
    gc.disable()  # The collector would walk millions of rows again and again, and find nothing.
    from agentic_site.import_export.imports.runner import perform
    from agentic_site.import_export.models import Import
    from tasks.lib.provenance import Provenance, acting

    record = Import.objects.get(pk=import_id)
    with acting(Provenance(record.client, record.actor)):
        perform(record)


if __name__ == "__main__":
    main(sys.argv[1])
