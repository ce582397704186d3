"""Write a SmolLM2 checkpoint as the 8-bit GGUF file that llama.cpp reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from safetensors import safe_open


def convert(checkpoint: Path, target: Path, on_progress: Callable[[float], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(target, "llama")
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(out, checkpoint)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    with safe_open(checkpoint / "model.safetensors", "np") as tensors:
        keys = tensors.keys()
        for done, key in enumerate(keys):
            on_progress(done / len(keys))
            weight = tensors.get_tensor(key).astype(np.float32)
            if "q_proj" in key or "k_proj" in key:
                weight = _interleave_rotary_halves(weight, heads if "q_proj" in key else kv_heads)
            name = names.get_name(key, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"its tensor {key} is not of the Llama architecture")
            if weight.ndim == 1:
                out.add_tensor(name, weight)
            else:
                out.add_tensor(name, gguf.quantize(weight, q8), raw_dtype=q8)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _interleave_rotary_halves(weight: np.ndarray, heads: int) -> np.ndarray:
    """The hub stores each head's rotary pairs as two halves; llama.cpp wants them adjacent."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def _add_tokenizer(out: Any, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    out.add_add_bos_token(False)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(out)
