"""Errors that are meant for people. Every front end shows the message as it is."""


class Refused(Exception):
    """The request is wrong. The message names the cause and the remedy."""


class Conflict(Refused):
    """The request does not fit the present state of things."""


class RunError(Exception):
    """Ends the run as failed. The message names the cause and the remedy."""


class GaveUp(RunError):
    """The model did not get there. Nothing is wrong with the endpoint or the journal."""
