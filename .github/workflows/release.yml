name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The binaries need a glibc as new as the one they are built on, and this one is older than the runner's.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag names this version
        shell: bash
        run: |
          package=$(cargo pkgid -p paperclip-server)
          if [[ $GITHUB_REF_NAME != "v${package##*[#@]}" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but Cargo.toml has ${package##*[#@]}." >&2
            exit 1
          fi
      - run: .ci/installs dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/archives/
          if-no-files-found: error

  build-mac:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Install the GNU tools that the scripts use
        run: |
          brew install bash coreutils gnu-tar
          echo "$(brew --prefix coreutils)/libexec/gnubin" >>"$GITHUB_PATH"
          echo "$(brew --prefix gnu-tar)/libexec/gnubin" >>"$GITHUB_PATH"
      - run: .ci/installs dist
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: target/archives/
          if-no-files-found: error

  draft:
    needs: [build, build-mac]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
