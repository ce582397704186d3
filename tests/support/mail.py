"""A real mail server on loopback."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.product import free_port


@contextmanager
def mail_server():
    """Yields its address as an operator writes it, and the mails that arrive."""
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    server.start()
    try:
        yield f"mailto://127.0.0.1:{server.port}?from=cuga@example.com&to={{email}}", mails
    finally:
        server.stop()
