name: feature-dev
description: >
  Implement, verify, review, document and validate a task. It lands once
  you accept it.
start: dev
steps:
  dev:
    agent: >
      Implement the task below, with tests. If an earlier step sent it
      back, mend what that step found. Do not weaken a test or a check to
      make it pass.
    max_visits: 5
    next: verify
  verify:
    tool: verify
    next: {passed: review, failed: dev}
  review:
    agent: >
      Review the change for this task, which someone else wrote. `agentic
      task diff {task_id} --patch` prints it. Look for faults, missing
      cases and weakened tests. Change no file. Send it back only for what
      must be mended, and say exactly what that is.
    next: {approve: docs, rework: dev}
  docs:
    agent: >
      Bring the project's documentation up to date with the change for
      this task. If the change needs none, say so and change nothing.
    next: validate
  validate:
    agent: >
      Go through the task's checks that have no command, and find evidence
      for each in the work. Tick those that hold, with that evidence.
      Change no file. Send it back if one does not hold, and say which.
    next: {valid: reverify, rework: dev}
  # The checks count only for the files that they ran on,
  # and the docs may have changed those.
  reverify:
    tool: verify
    next: {passed: accept, failed: dev}
  accept:
    gate: Land this change?
    next: {approve: land, reject: dev}
  land:
    tool: land
    next: {passed: cleanup, failed: dev}
  cleanup:
    tool: cleanup
    next: done
