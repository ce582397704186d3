"""The process that prepares and serves the local model: `python -m agent.llm.local.server FOLDER SOURCE BITS`.

It ends when its standard input closes, which happens however its parent ends.
"""

import os
import secrets
import socket
import sys
import threading
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from agent.llm.local import prefix_cache
from agent.llm.local.status import CONTEXT_TOKENS, Status, write_status
from agent.llm.local.weights import OTHERWISE, Report, Unavailable, model_file

EXTRA = ("xllamacpp", "gguf", "ml_dtypes", "safetensors")
MAX_THREADS = 8


def main(folder: Path, source: str, bits: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    report = partial(write_status, folder)
    try:
        if not all(find_spec(module) for module in EXTRA):
            raise Unavailable(
                "The local model's packages are not installed. Run `make setup` or "
                f"`pip install 'cuga-flows[local]'`, {OTHERWISE}."
            )
        _serve(model_file(source, bits, report), folder, report)
    except Unavailable as error:
        report(Status("failed", str(error)))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        report(Status("failed", f"The local model {source} cannot be used ({cause}). Check model.local, {OTHERWISE}."))
    os._exit(1)


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def _serve(file: Path, state: Path, report: Report) -> None:
    report(Status("loading", "Loading the local model"))
    import xllamacpp

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key, params = secrets.token_urlsafe(24), xllamacpp.CommonParams()
    params.model.path, params.hostnames, params.port, params.api_keys = str(file), ["127.0.0.1"], port, [key]
    params.n_ctx, params.n_parallel = CONTEXT_TOKENS, 1
    params.n_batch = params.n_ubatch = 128  # a cancelled request is noticed between batches
    params.cache_ram_mib = 1024  # keeps the agent's prefix while other prompts take their turn
    # On a CPU, flash attention halves the speed behind a prompt of the agent's length.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Code repeats the prompt's names. Guessing three tokens from there and checking them at once changes no reply.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 2, 3
    params.slot_save_path = f"{prefix_cache.folder_for(file, state)}{os.sep}"
    params.ui, params.endpoint_slots, params.offline, params.verbosity = False, False, True, 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for threads in (params.cpuparams, params.cpuparams_batch):
        threads.n_threads, threads.poll = min(cores, MAX_THREADS), 0
    try:
        server = xllamacpp.Server(params)  # noqa: F841  (it serves for as long as it is held)
    except RuntimeError as error:
        raise Unavailable(
            f"The local model did not load ({error}). It needs about 4 GB of free memory. "
            f"If {file} is damaged, delete it and start cuga again, {OTHERWISE}."
        ) from None
    prefix_cache.restore(base_url := f"http://127.0.0.1:{port}/v1", key, Path(params.slot_save_path))
    report(Status("ready", "The local model is ready", None, base_url, key))
    threading.Event().wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
