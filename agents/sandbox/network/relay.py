"""The proxy's process: python -I -m agents.sandbox.network.relay

It runs outside the sandbox and ends with its worker's pipe. Being a process, a flood cannot starve other jobs.
"""

import asyncio
import contextlib
import json
import os
import resource
import socket

from agents.sandbox.network.connections import Job, http_proxy, serve
from agents.sandbox.network.names import Names
from agents.sandbox.network.namespace import Namespace, listen
from agents.sandbox.network.plan import NAME_SERVER, PROXY, Plan
from agents.sandbox.network.ports import Ports

MOST_FILES = 10_000


async def relay(plan: Plan) -> None:
    job = Job()
    if plan.listener:
        await serve(socket.socket(fileno=plan.listener), http_proxy(job, plan.login))
    async with asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(_serve_namespace(job, plan))
        await job.listen()
        serving.cancel()


async def _serve_namespace(job: Job, plan: Plan) -> None:
    if not plan.door:
        return
    with socket.socket(fileno=plan.door) as door:
        door.setblocking(False)
        namespace = Namespace((await asyncio.get_running_loop().sock_accept(door))[0])
    ports = Ports(job, namespace, range(1, 1 << 16) if plan.is_server else plan.own_ports, plan.is_server)
    if not plan.listener:
        ports.reserved.add(PROXY)
        await serve(listen(namespace.socket, PROXY), http_proxy(job, ""))
    await ports.look()
    name_server = namespace.socket(socket.AF_INET, socket.SOCK_DGRAM)
    name_server.setblocking(False)
    with contextlib.suppress(PermissionError):  # Where bubblewrap is setuid, the namespace is not ours.
        name_server.bind(NAME_SERVER)
    namespace.start_command()
    await asyncio.gather(
        ports.follow(), Names(job, namespace, plan.expected_ports, ports.reserved).answer_on(name_server)
    )


if __name__ == "__main__":
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(MOST_FILES, hard_limit), hard_limit))
    asyncio.run(relay(Plan(**json.loads(os.environ["AGENTIC_PROXY_PLAN"]))))
