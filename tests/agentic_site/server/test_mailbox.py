import subprocess
import sys

# In a process of its own, since it forks.
KILLING_READERS = """
import os, random, signal, time
from agentic_site.server.mailbox import Mailbox

mailbox, draw = Mailbox(), random.Random(1)
for _round in range(100):
    if not (reader := os.fork()):
        while True:
            mailbox.get()
    for number in range(draw.randrange(1, 100)):
        mailbox.put({"id": number})
    time.sleep(draw.uniform(0, 0.002))
    os.kill(reader, signal.SIGKILL)
    os.waitpid(reader, 0)
    mailbox.put("last")
    assert all(each.keys() == {"id"} for each in iter(mailbox.get, "last"))
"""


def test_a_reader_that_is_killed_leaves_the_other_messages_whole():
    subprocess.run([sys.executable, "-c", KILLING_READERS], check=True, timeout=60)
