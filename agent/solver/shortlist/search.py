"""Rank tools for a text: by the rare words that they share with it, by meaning, and by how central they are."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from agent.llm import embeddings
from agent.tools.tool import Tool
from agent.words import stems

MODEL_SECONDS = 5  # that a search waits for the embedding model, before it goes by words alone
MOST_PARTS, MOST_WORDS = 12, 60
CLAUSE_ENDS = re.compile(r"[,;:.?!]\s+|\n|\s(?:and|then|that|whose|which|with)\s")
NAME, SUMMARY, DETAIL = 1.0, 0.7, 0.3  # the weight of a word, by where it stands
NEAR, SAME = 0.4, 0.9  # the similarities between which a word counts for another in part
WORDS, MEANING, CENTRAL = 1.0, 1.2, 0.35
_vectors: dict[tuple[str, str], embeddings.Vectors] = {}


def scores(query: str, tools: Sequence[Tool]) -> dict[str, float]:
    """By name. The best has about 1."""
    if not tools:
        return {}
    parts = list(dict.fromkeys([query, *filter(str.strip, CLAUSE_ENDS.split(query))]))[:MOST_PARTS]
    try:
        meaning = _stored([_summary(tool) for tool in tools]) @ embeddings.embed(parts, MODEL_SECONDS).T
        meaning = (meaning[:, 0] + meaning.max(axis=1)) / 2
    except embeddings.EmbeddingsUnavailable:
        meaning = np.zeros(len(tools), np.float32)
    by_words = _by_words(query, tools, with_synonyms=bool(meaning.any()))
    total = WORDS * by_words / (by_words.max() or 1) + MEANING * meaning + CENTRAL * _centrality(tools)
    return dict(zip((tool.name for tool in tools), (total / (total.max() or 1)).tolist(), strict=True))


def _by_words(query: str, tools: Sequence[Tool], with_synonyms: bool) -> embeddings.Vectors:
    described, asked = [_words_of(tool) for tool in tools], sorted(stems(query))[:MOST_WORDS]
    titles = [{word for word, weight in words.items() if weight >= SUMMARY} for words in described]
    frequency = Counter(word for words in titles for word in words)
    likeness = [{word: 1.0} for word in asked]
    if with_synonyms and asked and (vocabulary := list(frequency)):
        similar = (embeddings.embed(asked) @ _stored(vocabulary).T - NEAR) / (SAME - NEAR)
        likeness = [
            {vocabulary[at]: min(float(row[at]), 1) for at in row.argsort()[-3:] if row[at] > 0} | {word: 1.0}
            for word, row in zip(asked, similar, strict=True)
        ]

    def score(tool: Tool, words: dict[str, float]) -> float:
        rarity = {word: math.log(1 + len(tools) / (3 + frequency[word])) for word in words}
        found = sum(
            max(share * words.get(word, 0) * rarity.get(word, 0) for word, share in each.items()) for each in likeness
        )
        unasked = sum(rarity[word] for word in _own_name(tool) if not any(word in each for each in likeness))
        return found / math.sqrt(4 + unasked)

    return np.array(list(map(score, tools, described)), np.float32)


def _own_name(tool: Tool) -> set[str]:
    return stems(tool.name.removeprefix(tool.server))


def _summary(tool: Tool) -> str:
    return f"{tool.name.removeprefix(tool.server).replace('_', ' ').strip()}: {tool.description[:160]}"


def _words_of(tool: Tool) -> dict[str, float]:
    choices = [choice for each in tool.parameters for choice in each.schema.get("enum", ())[:20]]
    details = " ".join(map(str, [*(each.name for each in tool.parameters), *choices, *tool.item_fields]))
    summary = " ".join([tool.description[:160], *tool.tags, re.sub(r"\{.*?\}", "", tool.path)])
    return _weighted(tool.name.removeprefix(tool.server), summary, f"{details} {tool.description[160:1000]}")


@lru_cache(8192)
def _weighted(name: str, summary: str, details: str) -> dict[str, float]:
    return (
        dict.fromkeys(stems(details), DETAIL)
        | dict.fromkeys(stems(summary), SUMMARY)
        | dict.fromkeys(stems(name), NAME)
    )


def _centrality(tools: Sequence[Tool]) -> embeddings.Vectors:
    """From 0 to 1. Most tasks are about the records that many other operations hang on."""
    paths = [re.sub(r"/\{[^/]*\}", "", tool.path).rstrip("/") for tool in tools]
    beneath = Counter(path[: cut.start()] for path in paths for cut in re.finditer(r"(?<=.)[/.]|$", path))
    sizes = np.log([min(beneath[path], 50) if path else 1 for path in paths], dtype=np.float32)
    return np.divide(sizes, sizes.max() or 1, dtype=np.float32)


def _stored(texts: Sequence[str]) -> embeddings.Vectors:
    model = embeddings.model_name()
    if new := sorted({text for text in texts if (model, text) not in _vectors}, key=len):
        _vectors.update(zip(((model, text) for text in new), embeddings.embed(new, MODEL_SECONDS), strict=True))
    return np.array([_vectors[model, text] for text in texts])
