from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from cuga_site.cli import main


class Command(BaseCommand):
    help = "The same as `cuga start`. Django's own server would run no websocket and resume no run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("addrport", nargs="?", default="", help="A port, or an address and a port.")
        parser.add_argument("--noreload", action="store_true", help="Accepted; this server never reloads.")

    def handle(self, addrport: str, **options: Any) -> None:
        host, _, port = addrport.rpartition(":")
        main(["start", *["--host", host.strip("[]")] * bool(host), *["--port", port] * bool(port)], "cuga")
