"""Definitions that run inside the sandbox, before the code. They share its namespace, hence the underscores."""
