name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian, for its Chromium package. Its python3 is 3.11, the oldest that we support.
    container:
      image: node:22-bookworm
      # Privileged, for the namespaces of the sandbox and of the test hosts.
      options: --init --privileged
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      - run: .ci/run ${{ github.event_name == 'schedule' && 'full' || '' }}
