"""Put a result into words without a model."""

import json

from agent.values import Json, shorten

SHOWN_ITEMS = 50


def answer_from(result: Json) -> str:
    if result is None:
        return "Done."
    if result in ([], {}, ""):
        return "Nothing was found."
    if not isinstance(result, list):
        return shorten(_phrase(result), 20_000)
    lines = [shorten(_phrase(item), 400) for item in result[:SHOWN_ITEMS]]
    if len(result) > SHOWN_ITEMS:
        lines.append(f"… and {len(result) - SHOWN_ITEMS:,} more")
    return "\n".join(lines)


def _phrase(value: Json) -> str:
    return (
        ", ".join(f"{key}: {_text(item)}" for key, item in value.items()) if isinstance(value, dict) else _text(value)
    )


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
