"""A process's output as plain text. Past its cap it keeps both ends, and says how much it left out."""

import codecs
import re
import time

from django.utils import timezone

from agents.acp.payloads import left_out, storable, without_colours
from agents.models import Process
from tasks.transactions import out_of_line, topic_of

HEAD, TAIL = 50_000, 150_000
# A longer line is broken.
MAX_LINE = 64_000
# What a progress bar has drawn over.
OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)


def plain(output: str) -> str:
    return storable(OVERWRITTEN.sub("", without_colours(output)).replace("\r", ""))


class Log:
    """Whole lines never change, so a reader can follow them by `log_length`."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = self._line = ""
        self._length, self._saved_at, self._is_saved = 0, 0.0, True
        self._keep(process.log)

    def add(self, output: bytes, is_last: bool = False) -> None:
        lines, end, self._line = (self._line + self._decoder.decode(output, is_last)).rpartition("\n")
        self._keep(plain(lines + end))
        if len(self._line) > MAX_LINE and len(line := plain(self._line)) > MAX_LINE:
            self._keep(f"{line}\n")
            self._line = ""
        elif len(self._line) > MAX_LINE:  # A progress bar.
            self._line = line
        self._is_saved &= not output

    @property
    def text(self) -> str:
        cut = self._length - len(self._head) - len(self._tail)
        return f"{self._head}{left_out(cut) if cut else ''}{self._tail}{plain(self._line)}"

    def save(self, at_most_every: float = 0) -> None:
        if not self._is_saved and time.monotonic() - self._saved_at >= at_most_every:
            text = self.text
            with out_of_line(topic_of("process", self.process.pk)):
                self.process.this_attempt().update(log=text, log_length=self._length, output_at=timezone.now())
            self._is_saved, self._saved_at = True, time.monotonic()

    def _keep(self, text: str) -> None:
        room = HEAD - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-TAIL:]
        self._length += len(text)
