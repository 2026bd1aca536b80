"""Wakes the workflows whose time has come, or whose message was lost."""

from django.conf import settings

from agents.workflows.wake_ups import offer_due
from tasks.lib.background import EACH_TURN, LONG, every

if not settings.IS_AWAY:
    every(EACH_TURN, LONG)(offer_due)
