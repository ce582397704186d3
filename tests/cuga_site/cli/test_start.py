import signal
import socket

import httpx2


def test_it_serves_a_run_and_stops_on_ctrl_c(product, model):
    model.codes("count the accounts", "result = len(crm_list_accounts())")
    product.start("demo", "--sample-memory-data")
    assert (product.home / "cuga_workspace/cities.txt").exists()
    assert "local model" not in product.log and not list(product.home.glob(".cuga/local-model*"))
    assert httpx2.get(f"{product.url}/healthz").status_code == 200
    run = product.api().post("runs/", json={"task": "count the accounts", "wait": 30}).json()
    assert (run["status"], run["result"], run["answer"], run["model_calls"]) == ("succeeded", 1000, "1000", 1)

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
