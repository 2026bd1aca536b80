"""A real disk that a test can fill: a tmpfs, in a mount namespace of this process's own.

The calling thread sees it, and so does every thread and process that it starts afterwards.
"""

import ctypes
import functools
import os
import shutil
import sys
from contextlib import contextmanager

import pytest

CLONE_NEWNS, MS_REMOUNT, MS_REC, MS_SLAVE, MNT_DETACH = 0x20000, 0x20, 0x4000, 0x80000, 2
PAGE = os.sysconf("SC_PAGE_SIZE")
# Only what is written takes memory.
ROOMY = 16 * 10**9


def _call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(code := ctypes.get_errno(), f"{name}: {os.strerror(code)}")


def _mount(folder, flags, options=""):
    _call("mount", b"tmpfs", os.fsencode(folder), b"tmpfs", ctypes.c_ulong(flags), options.encode())


@functools.cache
def _enter_own_namespace():
    _call("unshare", CLONE_NEWNS)
    _mount("/", MS_REC | MS_SLAVE)  # So that no mount of ours shows outside.


class Disk:
    def __init__(self, path):
        self.path = path

    def fill(self, leaving=0):
        """Shrink it to what it holds and `leaving` bytes more, rounded down to whole pages."""
        _mount(self.path, MS_REMOUNT, f"size={ROOMY}")
        while True:
            try:
                size = shutil.disk_usage(self.path).used + leaving // PAGE * PAGE
                return _mount(self.path, MS_REMOUNT, f"size={size}")
            except OSError as error:
                if shutil.disk_usage(self.path).used <= size:  # Else something was written meanwhile.
                    raise error

    def free(self):
        _mount(self.path, MS_REMOUNT, f"size={ROOMY}")

    @contextmanager
    def full(self, leaving=0):
        self.fill(leaving)
        try:
            yield
        finally:
            self.free()


@contextmanager
def mounted_disk(folder):
    """An empty `Disk` at `folder`, with room. Skips the test where this user may not mount one."""
    if sys.platform != "linux":
        pytest.skip("A disk that fills needs Linux.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _enter_own_namespace()
        _mount(folder, 0, f"size={ROOMY}")
    except PermissionError:
        pytest.skip("This user may not mount a tmpfs; run pytest under “unshare --map-root-user”.")
    try:
        (folder / ".disk").write_text("A size of 0 would mean no limit, so the disk is never empty.\n")
        yield Disk(folder)
    finally:
        _call("umount2", os.fsencode(folder), MNT_DETACH)
