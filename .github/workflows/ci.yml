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

  mac:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy && rustup default 1.95
      - name: Install what the tests start
        run: |
          brew install bash git git-lfs jq postgresql@17 pytest
          echo "$(brew --prefix postgresql@17)/bin" >>"$GITHUB_PATH"
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      # With CI set, a test that needs Linux, root or Gitea would fail. Without it, that test says that it is skipped.
      - run: ulimit -n 10240 && env -u CI cargo test --locked --workspace --no-fail-fast
