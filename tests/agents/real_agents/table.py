"""Prints a JUnit report of these tests as the table in docs/agents.md."""

import sys
from xml.etree import ElementTree

from tests.support.real_agents import PROGRAMS

rows = {}
for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    name, _bracket, parameters = case.get("name").removeprefix("test_").partition("[")
    agent = next(each for each in parameters.rstrip("]").split("-") if each in PROGRAMS)
    passed = not any(child.tag in ("failure", "error", "skipped") for child in case)
    row = rows.setdefault(name.replace("_", " ").capitalize(), {})
    row[agent] = row.get(agent, True) and passed

print("| Test | " + " | ".join(PROGRAMS) + " |\n|" + "---|" * (len(PROGRAMS) + 1))
for name, row in rows.items():
    print(
        f"| {name} | " + " | ".join({True: "pass", False: "FAIL"}.get(row.get(each), "–") for each in PROGRAMS) + " |"
    )
