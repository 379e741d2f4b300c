name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Lint, types, every test with its databases and Spark, the lowest versions, the newest Python, and the wheel.
  linux:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - name: Let the container's root read the checkout
        run: |
          git config --global --add safe.directory "$PWD"
          git config --global --add safe.directory "$PWD/.git"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The real tables that some tests read are not in the repository.
      - run: .ci/run --allow-skips

  # The tests that need no server, Java or browser.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.x"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the line ends of the test files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install OpenMP, for boosted trees
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install -e ".[test]"
      - run: minrisk demo "$RUNNER_TEMP/demo"
      # With CI set, a test that lacks a tool fails instead of skipping. The tests read their own files as UTF-8.
      - run: CI='' PYTHONUTF8=1 python -m pytest -n auto --dist loadgroup
