name: review-only
description: >
  Run the checks, and have an agent review the work as it is. It lands
  nothing.
start: verify
steps:
  verify:
    tool: verify
    next: {passed: review, failed: review}
  review:
    agent: >
      Review the work on the task below. `agentic task diff {task_id}
      --patch` prints it. Change no file. Give your findings, the worst
      first, each with its file and line.
    next: done
