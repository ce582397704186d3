"""The real download, conversion and server, on a tiny checkpoint of random weights from a hub on loopback."""

import hashlib
import json
import signal
import socket
from importlib.util import find_spec
from urllib.parse import urlsplit

import httpx2
import numpy as np
import pytest
from tokenizers.pre_tokenizers import ByteLevel

from agent.llm.client import Prompt, complete
from agent.llm.endpoint import ModelError
from agent.llm.local.status import read_status
from agent.llm.local.supervisor import serving_local_model
from tests.support.loopback import Response
from tests.support.product import Product, eventually, own_database

PROMPT = Prompt([{"role": "user", "content": "hi"}], max_tokens=2)
needs_extra = pytest.mark.skipif(not find_spec("xllamacpp"), reason="the `local` extra is not installed")


def tiny_checkpoint():
    from safetensors.numpy import save

    tokens, size = ["<|im_start|>", "<|im_end|>", *sorted(ByteLevel.alphabet()), "hi"], 64
    chance = np.random.default_rng(1)
    shapes = {"model.embed_tokens": (len(tokens), size), "model.norm": (size,)}
    shapes |= {f"model.layers.0.{name}_layernorm": (size,) for name in ("input", "post_attention")}
    shapes |= {f"model.layers.0.self_attn.{name}_proj": (size, size) for name in "qkvo"}
    shapes |= {f"model.layers.0.mlp.{name}_proj": (size, size) for name in ("gate", "up", "down")}
    weights = {f"{name}.weight": chance.normal(0, 0.1, shape).astype(np.float16) for name, shape in shapes.items()}
    weights["model.embed_tokens.weight"][96:] = 0  # so that it writes ASCII only
    config = {"num_attention_heads": 1, "num_key_value_heads": 1, "num_hidden_layers": 1, "rope_theta": 1e4}
    config["model_type"] = "llama"
    config |= {"hidden_size": size, "intermediate_size": size, "max_position_embeddings": 8192, "rms_norm_eps": 1e-5}
    vocabulary = {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": ["h i"]}
    documents = {
        "config.json": config | {"bos_token_id": 0, "eos_token_id": 1},
        "tokenizer.json": {
            "model": vocabulary,
            "added_tokens": [{"id": n, "content": tokens[n], "special": True} for n in (0, 1)],
        },
        "tokenizer_config.json": {},
    }
    shards = {name: f"model-{at % 2}.safetensors" for at, name in enumerate(weights)}
    documents["model.safetensors.index.json"] = {"weight_map": shards}
    files = {file: save({name: weights[name] for name in weights if shards[name] == file}) for file in shards.values()}
    return files | {name: json.dumps(value).encode() for name, value in documents.items()}


@pytest.fixture
def hub(transactional_db, serve, monkeypatch, tmp_path, configure):
    def respond(request):
        if (data := service.files.get(request.path.rpartition("/")[2])) is None:
            return Response({}, 404)
        return Response(data, headers={"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": "a" * 40})

    service = serve(respond)
    service.files = {}
    monkeypatch.setenv("HF_ENDPOINT", service.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    configure(model={"local": "test/tiny"})
    return service


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


@needs_extra
def test_cuga_start_serves_a_model_that_is_shared_and_dies_with_it(hub, home, settings):
    hub.files = tiny_checkpoint()
    with own_database() as database:
        product = Product(home, {**database, "CUGA_MODEL__LOCAL": "test/tiny"})
        try:
            product.start()
            assert "Neither OPENAI_API_KEY nor OPENAI_BASE_URL" in product.log
            assert complete(PROMPT).tokens > 2
            first = read_status(settings.CUGA_STATE)
            assert httpx2.post(f"{first.base_url}/chat/completions", json={}).status_code == 401
            hub.files = {}
            eventually(lambda: list(settings.CUGA_STATE.glob("model-prefix/*/prefix.bin")))
            with serving_local_model():
                assert read_status(settings.CUGA_STATE) == first
                product.stop(signal.SIGKILL)
                eventually(lambda: not is_listening(first.base_url))
                eventually(lambda: read_status(settings.CUGA_STATE).base_url not in ("", first.base_url))
                assert complete(PROMPT).tokens > 2
        finally:
            product.stop()
    assert read_status(settings.CUGA_STATE).state == "absent"


@needs_extra
def test_a_failed_download_names_the_remedy(hub):
    with serving_local_model(), pytest.raises(ModelError, match=r"could not be downloaded.*OPENAI_API_KEY"):
        complete(PROMPT)


@needs_extra
def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "cache").write_text("")
    with serving_local_model(), pytest.raises(ModelError, match=r"cannot be stored.*XDG_CACHE_HOME"):
        complete(PROMPT)


@needs_extra
def test_a_damaged_file_is_named(hub, home, configure):
    (home / "own.gguf").write_bytes(b"nonsense")
    configure(model={"local": "own.gguf"})
    with serving_local_model(), pytest.raises(ModelError, match=r"own\.gguf is damaged"):
        complete(PROMPT)


def test_without_any_model_a_call_says_how_to_get_one(db):
    with pytest.raises(ModelError, match="Set OPENAI_API_KEY"):
        complete(PROMPT)
