name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every check and suite. It needs Debian's packages, so it runs in a Debian container.
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: rust:1.95-bookworm
      # Valgrind and perf_event need system calls that the default filter refuses.
      options: --security-opt seccomp=unconfined
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add rustfmt clippy
      - run: .ci/run

  # The systems that .ci/run only type-checks.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --workspace
      - run: cargo run --locked --release --example fft
