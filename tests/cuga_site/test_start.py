import signal
import socket

import httpx2


def test_it_serves_a_run_and_stops_on_ctrl_c(product, model):
    model.codes("add two and two", "result = 2 + 2")
    product.start()
    assert httpx2.get(f"{product.url}/healthz").status_code == 200
    run = product.api().post("runs/", json={"task": "add two and two", "wait": 30}).json()
    assert (run["status"], run["result"], run["answer"], run["model_calls"]) == ("succeeded", 4, "4", 1)

    second = product.command("start", "--port", str(product.port + 1))
    assert second.returncode == 1
    assert second.stderr.count("\n") == 1 and "already running" in second.stderr

    product.stop(signal.SIGINT)
    assert product.process.returncode == 0
    assert "Traceback" not in product.log


def test_a_busy_port_is_a_one_line_error(product):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = product.command("start", "--port", str(busy.getsockname()[1]))
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "Address already in use" in done.stderr
