#!/usr/bin/env python
"""Django's own commands, run against the home in CUGA_HOME."""

import os
import sys

from django.core.management import execute_from_command_line

from cuga_site.home.folders import HomeError

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cuga_site.settings")
    try:
        execute_from_command_line(sys.argv)
    except HomeError as error:
        sys.exit(f"Error: {error}")
