name: review-pr
description: >
  Have an agent read the task's pull request in six ways, and write the
  reports to the review queue. It runs none of the code, and posts nothing.
start: checkout
steps:
  checkout:
    tool: pr-checkout
    next: reports
  reports:
    parallel: [behavior, risk, coverage, validate, verify, review]
    join: all
    next: cleanup
  behavior:
    agent: |
      Say what a user or a caller will see differently after this pull
      request, as before and after. Do not judge it.
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "informational"}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-behavior
  save-behavior:
    tool: pr-report
    with: {report: summarize-behavior-changes}
    next: {passed: join, failed: behavior}
  risk:
    agent: |
      Judge what could go wrong if this pull request is merged: how far a
      fault would reach, whether it can be undone, and what it does to
      data, security and interfaces. The verdict is fast-track (trivial),
      confirm (a quick look will do), decide (a person must weigh it),
      investigate (you cannot tell), hold (not now) or block (it does
      harm).
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "…", "risk": "low, medium or high", "confidence":
      "low, medium or high"}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-risk
  save-risk:
    tool: pr-report
    with: {report: assess-pr-risk}
    next: {passed: join, failed: risk}
  coverage:
    agent: |
      For each behavior that this pull request changes, find the test that
      would fail without it. It fails if a change that matters has none.
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "pass or fail", "findings": [{"title": "…", "severity":
      "must, should or may", "description": "the file, the line and why"}]}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-coverage
  save-coverage:
    tool: pr-report
    with: {report: analyze-test-coverage}
    next: {passed: join, failed: coverage}
  validate:
    agent: |
      Judge whether this pull request solves the right problem: what its
      description and any linked issue ask for, at the cause, and no more.
      It fails if it does not.
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "pass or fail", "findings": [{"title": "…", "severity":
      "must, should or may", "description": "the file, the line and why"}]}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-validate
  save-validate:
    tool: pr-report
    with: {report: validate-pr}
    next: {passed: join, failed: validate}
  verify:
    agent: |
      Take each claim that this pull request makes, and trace through the
      code whether it holds, also for empty, large and wrong input. You
      cannot run it, so say what you could not settle. It fails if a claim
      does not hold, or if its CI has failed.
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "pass or fail", "findings": [{"title": "…", "severity":
      "must, should or may", "description": "the file, the line and why"}]}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-verify
  save-verify:
    tool: pr-report
    with: {report: verify-pr}
    next: {passed: join, failed: verify}
  review:
    agent: |
      Review the code of this pull request: correctness, security, errors,
      clarity, and the project's own habits. It fails if any finding is a
      must.
      Write a short report in Markdown. End it with one JSON object:
      {"verdict": "pass or fail", "findings": [{"title": "…", "severity":
      "must, should or may", "description": "the file, the line and why"}]}

      {steps.checkout.output}
    permissions: read
    max_visits: 2
    next: save-review
  save-review:
    tool: pr-report
    with: {report: review-pr}
    next: {passed: join, failed: review}
  cleanup:
    tool: cleanup
    next: done
