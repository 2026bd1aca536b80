"""Prints a JUnit report of these tests as the table in docs/agents.md, and under it the tests of single agents."""

import sys
from xml.etree import ElementTree

from tests.support.real_agents import PROGRAMS

WORDS = {True: "pass", False: "FAIL"}

rows, particular = {}, {}
for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    name, _bracket, parameters = case.get("name").removeprefix("test_").partition("[")
    agent = next(each for each in parameters.rstrip("]").split("-") if each in PROGRAMS)
    passed = not any(child.tag in ("failure", "error", "skipped") for child in case)
    group = particular if case.get("classname").endswith("test_particulars") else rows
    row = group.setdefault(name.replace("_", " ").capitalize(), {})
    row[agent] = row.get(agent, True) and passed

print("| Test | " + " | ".join(PROGRAMS) + " |\n|" + "---|" * (len(PROGRAMS) + 1))
for name, row in rows.items():
    print(f"| {name} | " + " | ".join(WORDS.get(row.get(each), "–") for each in PROGRAMS) + " |")
print()
for name, row in particular.items():
    print(f"- {name}: " + ", ".join(f"{agent} {WORDS[passed]}" for agent, passed in row.items()))
