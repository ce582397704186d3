"""Write a checkpoint as the GGUF file that llama.cpp reads, with fewer bits."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from safetensors import safe_open

FORMATS = {4: gguf.GGMLQuantizationType.Q4_0, 8: gguf.GGMLQuantizationType.Q8_0}
ROWS_AT_ONCE = 8192
# The model's own template adds today's date to the prefix, and has it think for minutes.
WITHOUT_THINKING = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}<think>\n\n</think>\n{% endif %}{{ message.content }}"
    "{% if message.role == 'system' %} /no_think{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n\n</think>\n{% endif %}"
)


@dataclass(frozen=True)
class Family:
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    chat_template: str = ""  # in place of its own


FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": Family(gguf.MODEL_ARCH.SMOLLM3, "llama-bpe", WITHOUT_THINKING),
}


def convert(checkpoint: Path, target: Path, bits: int, on_progress: Callable[[float], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    if (family := FAMILIES.get(config.get("model_type"))) is None:
        raise ValueError("only SmolLM2 and SmolLM3 are converted here, so name a GGUF file of this model")
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(out, checkpoint, family)

    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    files = {key: file for file in checkpoint.glob("model*.safetensors") for key in safe_open(file, "np").keys()}  # noqa: SIM118
    for done, key in enumerate(sorted(files)):
        on_progress(done / len(files))
        with safe_open(files[key], "np") as tensors:  # opened each time, so that what was read leaves the memory
            weight = tensors.get_tensor(key)
        if "q_proj" in key or "k_proj" in key:
            weight = _interleave_rotary_halves(weight, heads if "q_proj" in key else kv_heads)
        if (name := names.get_name(key, try_suffixes=(".weight",))) is None:
            raise ValueError(f"its tensor {key} is not of its architecture")
        if weight.ndim == 1:
            out.add_tensor(name, weight.astype(np.float32))
        else:
            kind = FORMATS[bits if name.startswith("blk.") else 8]  # the embeddings also choose each word
            parts = np.split(weight, range(ROWS_AT_ONCE, len(weight), ROWS_AT_ONCE))
            out.add_tensor(
                name, np.concat([gguf.quantize(part.astype(np.float32), kind) for part in parts]), raw_dtype=kind
            )
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _interleave_rotary_halves(weight: np.ndarray, heads: int) -> np.ndarray:
    """The hub stores each head's rotary pairs as two halves; llama.cpp wants them adjacent."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def _add_tokenizer(out: Any, checkpoint: Path, family: Family) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text(encoding="utf-8"))
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens, kinds = sorted(vocabulary, key=vocabulary.get), gguf.TokenType
    special = {text: kinds.CONTROL if token["special"] else kinds.USER_DEFINED for text, token in added.items()}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(family.pre_tokenizer)
    out.add_token_list(tokens)
    out.add_token_types([special.get(token, kinds.NORMAL) for token in tokens])
    out.add_add_bos_token(False)
    rest = gguf.SpecialVocab(checkpoint, load_merges=True)
    rest.chat_template = family.chat_template or rest.chat_template
    rest.add_to_gguf(out)
