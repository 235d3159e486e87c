name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
      # One test starts an agent as another user, and some need a network namespace.
      - run: sudo --preserve-env env "PATH=$PATH" .ci/run
      - run: sudo --preserve-env env "PATH=$PATH" .ci/deny advisories
