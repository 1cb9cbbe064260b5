"""mcp_client.py COUNT PATH COPY COMMAND...: asks the MCP server that the command starts for the
file at PATH, COUNT times, and checks each reply against the local COPY."""
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def main(count: str, path: str, copy: str, *command: str) -> int:
    expected = Path(copy).read_text()
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    requests, replies = server.stdin, server.stdout
    assert requests and replies

    def send(**message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=requests, flush=True)

    send(id=0, method="initialize", params={
        "protocolVersion": "2025-06-18", "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"}})
    assert "serverInfo" in json.loads(replies.readline())["result"]
    send(method="notifications/initialized")
    for number in range(1, int(count) + 1):
        send(id=number, method="tools/call",
             params={"name": "read_text_file", "arguments": {"path": path}})
        reply = json.loads(replies.readline())
        assert (reply["id"], reply["result"]["content"][0]["text"]) == (number, expected), number
    requests.close()
    print(count, "replies")
    return server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
