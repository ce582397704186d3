"""Requests that are turned down. Every front end shows the message as it is."""


class Refused(Exception):
    """The request is wrong. The message names the cause and the remedy."""


class Conflict(Refused):
    """The request does not fit the present state of things."""
