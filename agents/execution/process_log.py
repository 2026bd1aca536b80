"""A process's output as plain text, with secrets masked. Past its cap it keeps both ends, and says what it left out."""

import codecs
import time
from collections.abc import Mapping
from functools import cached_property

from django.utils import timezone

from agents.processes.models import Process
from agents.runs.known_secrets import mask_for_process
from agents.runs.masking import masked_so_far
from tasks.lib.masking import Mask
from tasks.lib.text import left_out, plain
from tasks.lib.transactions import out_of_line, topic_of

HEAD, TAIL = 50_000, 150_000
# A longer line is broken.
MAX_LINE = 64_000


class Log:
    """A process's stored output. Whole lines never change, so a reader can follow them by `log_length`."""

    def __init__(self, process: Process, env: Mapping[str, str] | None = None) -> None:
        """Go on from the stored log. The secrets in `env`, which the command was started with, are masked too."""
        self.process, self._env, self._has_ended = process, env or {}, False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = self._line = ""
        self._length, self._saved_at, self._is_saved = 0, 0.0, True
        self._keep(process.log)

    def add(self, output: bytes, is_last: bool = False) -> None:
        lines, end, self._line = (self._line + self._decoder.decode(output, is_last)).rpartition("\n")
        if end:
            self._keep(self._mask.text(plain(lines + end)))
        if len(self._line) > MAX_LINE and len(line := plain(self._line)) > MAX_LINE:
            cut = self._mask.safe_length(line)
            self._keep(f"{self._mask.text(line[:cut])}\n")
            self._line = line[cut:]
        elif len(self._line) > MAX_LINE:  # A progress bar.
            self._line = line
        self._is_saved &= not (output or (is_last and self._line))
        self._has_ended = is_last

    @property
    def text(self) -> str:
        cut = self._length - len(self._head) - len(self._tail)
        return f"{self._head}{left_out(cut) if cut else ''}{self._tail}{self._last_line()}"

    def save(self, at_most_every: float = 0) -> None:
        if not self._is_saved and time.monotonic() - self._saved_at >= at_most_every:
            text = self.text
            with out_of_line(topic_of("process", self.process.pk)):
                self.process.this_attempt().update(log=text, log_length=self._length, output_at=timezone.now())
            self._is_saved, self._saved_at = True, time.monotonic()

    @cached_property
    def _mask(self) -> Mask:
        return mask_for_process(self.process, self._env)

    def _last_line(self) -> str:
        if not (line := plain(self._line)):
            return ""
        if not self._has_ended:
            return masked_so_far(self._mask, line)
        cut = self._mask.safe_length(line)
        return self._mask.text(line[:cut]) + self._mask.ending(line[cut:])

    def _keep(self, text: str) -> None:
        room = HEAD - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-TAIL:]
        self._length += len(text)
