"""Trajectories written by hand, as OpenAI chat messages."""

import json


def call(tool, reply, /, **arguments):
    asked = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "1", "content": reply},
    ]


def asked(task, *steps):
    return [{"role": "user", "content": task}, *(message for step in steps for message in step)]
