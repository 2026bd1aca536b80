name: quick-fix
description: Fix it and verify it. It lands once you accept it.
start: fix
steps:
  fix:
    agent: >
      Make the smallest change that does the task below. If an earlier
      step sent it back, mend what that step found. Do not weaken a test
      or a check to make it pass. Tick each check without a command that
      holds, with its evidence.
    max_visits: 3
    next: verify
  verify:
    tool: verify
    next: {passed: accept, failed: fix}
  accept:
    gate: Land this change?
    next: {approve: land, reject: fix}
  land:
    tool: land
    next: {passed: cleanup, failed: fix}
  cleanup:
    tool: cleanup
    next: done
