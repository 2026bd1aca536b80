"""Corrects the states of outside sessions as time passes."""

from agents.monitor.states import review
from tasks.lib.background import every

every(2)(review)
