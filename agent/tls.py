import ssl
from functools import cache

import httpx2


@cache
def default_trust() -> ssl.SSLContext:
    """Shared by all clients, since loading the certificate authorities takes tens of milliseconds."""
    return httpx2.create_ssl_context()
