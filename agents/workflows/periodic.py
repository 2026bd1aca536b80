"""Wakes the workflows whose time has come, or whose message was lost."""

from agents.job_queue.this_host import this_host
from agents.workflows.wake_ups import offer_due
from tasks.lib.background import EACH_TURN, LONG, every

every(EACH_TURN if this_host.is_home else 0, LONG)(offer_due)
