"""Real opencode on another host, whose only way to its home is nginx with TLS."""

import os

import pytest

from tests.support import real_agents
from tests.support.hosts import Away, without
from tests.support.llm import Mcp, Reply, Shell
from tests.support.nginx import nginx
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.repositories import git
from tests.support.server import Server
from tests.support.workflows import Flows

# More than nginx takes by default, and of no use to compress.
WORK = "head -c 3000000 /dev/urandom > big.bin; echo $WHERE > where.txt; agentic comment add . Command"


@pytest.mark.slow
def test_a_real_agent_works_there_and_its_task_lands(tmp_path, llm):
    require_program("opencode")
    port = free_port()
    env = {"AGENTIC_PUBLIC_URL": f"https://localhost:{port}", "AGENTIC_DEFAULT_HARNESS": "opencode", "PATH": os.defpath}
    with Server(tmp_path, env, postgres=True) as home, nginx(tmp_path, port, home.start().url):
        trust = {"SSL_CERT_FILE": str(tmp_path / "fullchain.pem")}
        with Away(tmp_path / "a", home, "a", without(home.data), **trust) as away:
            away.env |= real_agents.configure("opencode", away.home, llm.url)
            away.launch().ready()
            flows = Flows(home)
            task = flows.new("grep -qx a where.txt")
            llm.on("Go", Reply(tool=Shell(WORK)), Reply(tool=Mcp("comment", {"text": "Tool"})), Reply("Done."))

            run = home.ended(home.post(f"/tasks/{task['id']}/runs", prompt="Go", permissions="auto"), 180)

            assert (run["status"], run["error"]) == ("succeeded", "")
            assert {each["text"] for each in home.get(f"/tasks/{task['id']}/comments")} == {"Command", "Tool"}
            home.json("task", "verify", task["id"])
            flows.landed(task)
    assert git(flows.checkout, "cat-file", "-s", "main:big.bin") == "3000000"
    assert "POST /between-hosts" in (tmp_path / "access.log").read_text()
