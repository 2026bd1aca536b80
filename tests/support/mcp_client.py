"""`agentic mcp`, through the official client."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


class Tools:
    def __init__(self, portal, session):
        self.portal, self.session = portal, session

    def start(self, name, **arguments):
        return self.portal.start_task_soon(self.session.call_tool, name, arguments)

    def __call__(self, name, is_error=False, **arguments):
        result = self.start(name, **arguments).result()
        assert result.is_error == is_error, result.content
        return result.content[0].text


@contextmanager
def tools_at(server, cwd):
    program = StdioServerParameters(command=server.program, args=["mcp"], env=server.env, cwd=cwd)
    with (
        start_blocking_portal() as portal,
        open(server.home / "mcp.log", "w") as log,
        portal.wrap_async_context_manager(stdio_client(program, log)) as streams,
        portal.wrap_async_context_manager(ClientSession(*streams)) as session,
    ):
        portal.call(session.initialize)
        yield Tools(portal, session)
