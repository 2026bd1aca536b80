"""What a terminal has printed lately."""

import re

SIZE = 512 * 1024
MODE = re.compile(rb"\x1b\[\?([\d;]{1,40})([hl])")


class Scrollback:
    """A terminal's latest output. Places in it count from the very first byte."""

    def __init__(self) -> None:
        self.start, self._data = 0, bytearray()
        # As the part that was dropped has left them: the other screen, the mouse, bracketed paste and the like.
        self._modes: dict[bytes, bytes] = {}

    @property
    def end(self) -> int:
        return self.start + len(self._data)

    def add(self, output: bytes) -> None:
        self._data += output
        if (surplus := len(self._data) - SIZE) > SIZE // 4:
            # Up to a line's end, which is inside neither a character nor an escape sequence.
            cut = self._data.find(b"\n", surplus, surplus + 4096) + 1 or surplus
            for numbers, state in MODE.findall(self._data, 0, cut):
                self._modes |= {bytes(each): bytes(state) for each in numbers.split(b";") if 0 < len(each) < 5}
            del self._data[:cut]
            self.start += cut

    def between(self, start: int, end: int) -> bytes:
        """Return the output between two places. From a dropped place, reset the screen and its modes first."""
        modes = b"".join(b"\x1b[?%s%s" % each for each in self._modes.items())
        reset = b"\x1bc" + modes if start < self.start else b""
        return reset + self._data[max(start - self.start, 0) : max(end - self.start, 0)]
