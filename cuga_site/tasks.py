"""The installation's own chores."""

from agent.background import chore
from cuga_site.upkeep import expiry


@chore(seconds=3600)
def expire() -> None:
    expiry.expire()
