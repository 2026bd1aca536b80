"""Files sent with a prompt: their limits, and how each reaches the agent."""

import base64
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from django.conf import settings
from django.utils.translation import gettext as _

from agents.runs.models import Attachment, Run
from agents.runs.sessions.models import Session
from tasks.lib.errors import Invalid
from tasks.lib.text import storable

MAX_FILES = 10
MAX_BYTES = 20 * 1024 * 1024
MAX_NAME_BYTES = 200
# Larger ones are left on disk for the agent to read: providers refuse them, or they would fill its context.
MAX_INLINE_IMAGE = 5 * 1024 * 1024
MAX_INLINE_TEXT = 100_000


def check_attachments(attachments: Sequence[Attachment]) -> None:
    if len(attachments) > MAX_FILES or sum(len(each.content) for each in attachments) > MAX_BYTES:
        raise Invalid(_("Attach at most 10 files, of 20 MB together; name larger ones by their path."))
    for each in attachments:
        each.name = " ".join(storable(PureWindowsPath(each.name).name).split())
        if not each.name.strip(".") or len(each.name.encode()) > MAX_NAME_BYTES:
            raise Invalid(_("Give each attached file a name of at most 200 bytes."))
        if not each.content:
            raise Invalid(_("The file %(name)s is empty.") % {"name": each.name})


def folder_of(session: Session) -> Path:
    return settings.DATA_DIR / "attachments" / str(session.pk)


def attachment_blocks(run: Run, takes_images: bool) -> list[dict[str, str]]:
    blocks: list[dict[str, str]] = []
    for attachment in run.attachments.all():
        content = bytes(attachment.content)
        path = folder_of(run.session) / str(attachment.pk) / attachment.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        blocks.append({"type": "text", "text": f"\n\nThe user attached the file {path}{_inline_text(content)}"})
        if takes_images and attachment.image_type and len(content) <= MAX_INLINE_IMAGE:
            data = base64.b64encode(content).decode()
            blocks.append({"type": "image", "mimeType": attachment.image_type, "data": data})
    return blocks


def _inline_text(content: bytes) -> str:
    try:
        is_text = len(content) <= MAX_INLINE_TEXT and b"\0" not in content
        return f"\n<file>\n{content.decode('utf-8-sig')}\n</file>" if is_text else ""
    except UnicodeDecodeError:
        return ""
