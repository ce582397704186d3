"""An MCP server over stdio that speaks the protocol by hand, so that it can page its tools and die at will."""

import json
import os
import sys
from pathlib import Path

TOOLS = [
    {"name": "read-env", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
    {"name": "add-note", "inputSchema": {"type": "object", "properties": {"note-text": {"type": "string"}}}},
]


def answer(method, given):
    if method == "initialize":
        about = {"name": "notes", "version": "1"}
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about} | {
            "instructions": "Keep notes short."
        }
    if method == "tools/list":
        return {"tools": TOOLS[1:]} if given.get("cursor") else {"tools": TOOLS[:1], "nextCursor": "more"}
    if given["name"] == "read-env":
        return {"content": [], "structuredContent": {"env": dict(os.environ), "pid": os.getpid()}}
    with Path("notes.txt").open("a") as notes:
        print(given["arguments"]["note-text"], file=notes)
    if given["arguments"]["note-text"] == "fatal":
        sys.exit()
    return {"content": [{"type": "text", "text": "noted"}]}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if message["method"] in ("initialize", "tools/list", "tools/call"):
            reply = {"result": answer(message["method"], message.get("params") or {})}
        else:
            reply = {"error": {"code": -32601, "message": "Unknown method"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
