"""session.py SERVER...: a model's day, through the Python client."""

import asyncio
import base64
import sys

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client


async def text(client: ClientSession, tool: str, fails: bool = False, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    assert result.isError == fails, result
    return str(result.content[0].text)


async def analyse(client: ClientSession) -> None:
    await text(client, "run_code", code="import pandas\nsales = pandas.read_csv('sales.csv')")
    assert "42" in await text(client, "run_code", code="sales.groupby('region').sum()")
    plot = await client.call_tool("run_code", {"code": "sales.plot().figure.savefig('/tmp/p.png')"})
    saved = await client.call_tool("read_file", {"path": "/tmp/p.png"})
    for result in plot, saved:
        assert base64.b64decode(result.content[-1].data).startswith(b"\x89PNG"), result


async def cancel_beside_other_calls(client: ClientSession) -> None:
    progressed = asyncio.Event()

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        progressed.set()

    await text(client, "run", command="mkfifo /tmp/begun")
    # This client cancels nothing by itself, and has no public way to learn a request's id.
    cancellation = types.CancelledNotificationParams(requestId=client._request_id)
    command = "flock /tmp/lock sh -c 'echo >/tmp/begun; sleep 600'"
    pending = asyncio.create_task(
        client.call_tool("run", {"command": command}, progress_callback=on_progress))
    await progressed.wait()
    await text(client, "run", command="cat /tmp/begun")
    await client.send_notification(
        types.ClientNotification(types.CancelledNotification(params=cancellation)))
    await text(client, "run", command="flock /tmp/lock true", timeout=20)
    assert not pending.done()
    pending.cancel()


async def fix_bug(client: ClientSession) -> None:
    assert "AssertionError" in await text(client, "run", True, command="python3 -B check.py")
    await text(client, "edit_file", path="mean.py", old="(len(values) + 1)", new="len(values)")
    await text(client, "run", command="python3 -B check.py")
    assert "+++ b/mean.py" in await text(client, "diff")


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with stdio_client(server) as streams, ClientSession(*streams) as client:
        assert (await client.initialize()).protocolVersion == "2025-11-25"
        assert len((await client.list_tools()).tools) == 9
        for step in analyse, cancel_beside_other_calls, fix_bug:
            await step(client)


asyncio.run(main())
