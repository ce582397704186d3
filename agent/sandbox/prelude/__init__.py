"""Definitions that run inside the sandbox, before the code. They share its namespace, hence the underscores."""

HELPERS = ("add_months", "period_start", "period_end", "format_date", "escaped", "time_zone")  # for code to call
