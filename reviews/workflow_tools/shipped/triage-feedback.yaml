name: triage-feedback
description: >
  Have an agent analyse each new reviewer comment on the task's pull
  request, for you to decide on the Feedback page. It changes nothing.
start: checkout
steps:
  checkout:
    tool: pr-checkout
    next: comments
  comments:
    tool: pr-comments
    next: {found: analyse, none: cleanup}
  analyse:
    agent: |
      Reviewers left the comments below on my pull request. For each, read
      the code and judge whether it is right. Reply with one JSON object:
      {"analyses": [{"id": "as given", "title": "a few words",
      "recommendation": "implement, reject, clarify or no-action",
      "confidence": "low, medium or high", "analysis": "what you found",
      "action": "what I should do", "reply": "a draft of my answer",
      "change": "the change to make, if any"}]}

      {steps.comments.output}

      {steps.checkout.output}
    permissions: read
    max_visits: 12
    next: save
  save:
    tool: pr-analyses
    next: {passed: comments, failed: analyse}
  cleanup:
    tool: cleanup
    next: done
