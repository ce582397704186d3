import subprocess
import sys

import pytest

from tests.peers.programs import needs, running
from tests.support.product import free_port

pytestmark = pytest.mark.peers
CONNECT = "from cuga_site.celery import _sender; _sender().connection_for_write().connect()"


@pytest.mark.parametrize(
    ("address", "trusted", "works"),
    [("127.0.0.1", False, False), ("localhost", True, False), ("127.0.0.1", True, True)],
)
def test_the_brokers_certificate_and_its_name_are_checked(home, address, trusted, works):
    needs("valkey-server", "openssl")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names, port = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"], free_port()
    subprocess.run([*request.split(), *names], cwd=home, check=True, capture_output=True)
    server = f"valkey-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file ca.pem --tls-key-file key.pem"
    url = f"rediss://{address}:{port}/0" + (f"?ssl_ca_certs={home}/ca.pem" if trusted else "")
    environment = {"REDIS_URL": url, "CUGA_HOME": str(home), "DJANGO_SETTINGS_MODULE": "cuga_site.settings"}
    with running([*server.split(), "--tls-auth-clients", "no"], port, cwd=home):
        script = f"import django; django.setup(); {CONNECT}"
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (done.returncode == 0, "CERTIFICATE_VERIFY_FAILED" in done.stderr) == (works, not works), done.stderr
