import gc
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from functools import partial

import click
from django.conf import settings
from django.db import Error, connection
from filelock import Timeout

from agent import background
from agent.config import config
from agent.llm import embeddings
from agent.llm.endpoint import uses_local_model
from agent.llm.local.supervisor import serving_local_model
from agent.runs import leases
from agent.sandbox import interpreter
from agent.solver.solve import warm_up
from agent.tools.registry import toolbox_for
from cuga_site.accounts.sign_in import first_admin, issue_link
from cuga_site.cli.preparation import alone, migrate
from cuga_site.demo.resources import PROFILES
from cuga_site.demo.samples import add_sample_guidelines, write_sample_files
from cuga_site.demo.service import serving_demo
from cuga_site.upkeep.upgrade import lock_of

log = logging.getLogger(__name__)

NO_MODEL = "Neither OPENAI_API_KEY nor OPENAI_BASE_URL is set, so the local model %s is used. Tasks wait for it."


@click.command()
@click.argument("profile", required=False, type=click.Choice(["demo", "demo_crm", "memory"]))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), help="7860, or 8888 for memory, unless set in settings.toml.")
@click.option("--sample-memory-data", is_flag=True, help="Add two sample files and a few guidelines.")
def start(profile: str | None, host: str, port: int | None, sample_memory_data: bool) -> None:
    """Migrate and serve. `demo` adds a sample CRM, `demo_crm` one with writes and mail; `memory` serves memory only."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's `&` leaves it ignored
    ports = config().server_ports
    port = port or (ports.memory if profile == "memory" else ports.demo)
    migrate(starts_a_server=True)
    with ExitStack() as started:
        started.enter_context(_lock_home(profile))
        listener = _listen(host, port)
        if ignored := settings.CUGA_IGNORED_KEYS:
            log.warning("These settings belong to IBM's CUGA and are ignored: %s", ", ".join(ignored))
        if profile in PROFILES:
            started.enter_context(serving_demo(profile))
        with alone():
            if sample_memory_data:
                write_sample_files()
                add_sample_guidelines()
            greeting = _greeting(host, port)
        if uses_local_model():
            log.info(NO_MODEL, config().model.local)
            started.enter_context(serving_local_model(on_ready=partial(_warm_model, profile)))
        if profile != "memory":
            interpreter.warm_up()
        embeddings.preload()
        background.start_chores("memory." if profile == "memory" else "")
        _serve(listener, greeting, profile)
        with suppress(Error):  # then the leases run out by themselves
            leases.give_back()
    # Threads may be waiting on a model or a tool. Their runs are journaled, and resume at the next start.
    logging.shutdown()
    sys.stdout.flush()
    os._exit(0)


def _warm_model(profile: str | None) -> None:
    if profile != "memory":
        toolbox = toolbox_for(first_admin())
        connection.close()
        warm_up(toolbox)


def _lock_home(profile: str | None) -> ExitStack:
    """In-process wake-ups reach one server only, so a home has one, unless Redis carries them."""
    held = ExitStack()
    if not settings.REDIS_URL:
        try:
            held.enter_context(lock_of("memory" if profile == "memory" else "server"))
        except Timeout:
            message = f"cuga is already running in {settings.CUGA_HOME}. Stop it, or set CUGA_HOME to another folder."
            raise click.ClickException(message) from None
    return held


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise click.ClickException(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None


def _greeting(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::"):
        host = "127.0.0.1"
    host = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(host)
    address = settings.CUGA_ADDRESS = config().server.public_url.rstrip("/") or f"http://{host}:{port}"
    admin = first_admin()
    if admin.has_usable_password():
        return f"cuga-flows is ready at {address}"
    return f"cuga-flows is ready. This link signs in {admin.username}, once:\n\n    {address}{issue_link(admin)}\n"


def _serve(listener: socket.socket, greeting: str, profile: str | None) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    from daphne.http_protocol import HTTPFactory
    from daphne.server import Server
    from twisted.internet import reactor

    from cuga_site.asgi import application
    from cuga_site.mcp.memory import memory_only
    from cuga_site.server.request_size import BoundedRequest

    class LeavingFormsAlone(HTTPFactory):
        """Django reads forms. Twisted would too, and hold up every connection for seconds on a large upload."""

        def buildProtocol(self, address: object) -> object:
            protocol = super().buildProtocol(address)
            protocol.requestFactory = partial(BoundedRequest, parsePOSTFormSubmission=False)
            return protocol

    class ServerOnSocket(Server):
        """Daphne binds its endpoints late and only logs a failure. This one takes a socket that is bound already."""

        def adopt(self) -> None:
            listener.setblocking(False)
            reactor.adoptStreamPort(listener.fileno(), listener.family, LeavingFormsAlone(self))
            gc.freeze()  # what is loaded by now lives for good, and need not be searched for garbage
            click.echo(greeting)

    served = memory_only(application) if profile == "memory" else application
    server = ServerOnSocket(served, endpoints=["adopted"], verbosity=0)
    server.endpoints, server.ready_callable = [], server.adopt
    server.run()
