"""Grabs the hotkey under X11. No other key is seen, and the window in front does not get this one."""

import contextlib
from collections.abc import Callable

from Xlib import XK, X, error
from Xlib.display import Display

from agentic_site.client.http import Failure
from agentic_site.client.tray.keys import Hotkey

MASKS = {"ctrl": X.ControlMask, "shift": X.ShiftMask, "alt": X.Mod1Mask, "super": X.Mod4Mask}
# X counts Caps Lock and Num Lock as modifiers.
LOCKS = (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask)


class Grab:
    def __init__(self, hotkey: Hotkey) -> None:
        try:
            self._display = Display()
        except error.DisplayError as cause:
            raise Failure(f"{cause}.") from None
        symbol = XK.string_to_keysym(hotkey.key) or XK.string_to_keysym(hotkey.key.upper())
        if not (code := self._display.keysym_to_keycode(symbol)):
            raise Failure(f"this keyboard cannot type {hotkey}. Name another in AGENTIC_HOTKEY.")
        held, taken = sum(MASKS[each] for each in hotkey.modifiers), error.CatchError(error.BadAccess)
        for locks in LOCKS:
            self._display.screen().root.grab_key(code, held | locks, False, X.GrabModeAsync, X.GrabModeAsync, taken)
        self._display.sync()
        if taken.get_error():
            self._display.close()
            raise Failure(f"another program, or another tray, has {hotkey}. Name another in AGENTIC_HOTKEY.")

    def listen(self, on_press: Callable[[], None]) -> None:
        """Call `on_press` at each press of the hotkey, until the display closes."""
        released_at = None
        with contextlib.suppress(error.ConnectionClosedError):
            while True:
                event = self._display.next_event()
                if event.type == X.KeyRelease:
                    released_at = event.time
                # A key that is held repeats as a release and a press at the same instant.
                elif event.type == X.KeyPress and event.time != released_at:
                    on_press()
