"""Wakes the workflows whose time has come, or whose message was lost."""

from agents.workflows.wake_ups import offer_due
from tasks.lib.background import EACH_TURN, LONG, Hosts, every

every(EACH_TURN, LONG, on=Hosts.HOME)(offer_due)
