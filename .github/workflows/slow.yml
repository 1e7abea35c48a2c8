# Weekly: run the tests that are marked slow, which build the full compiler, install every
# toolchain and try every known bug on real wheels.
name: slow

on:
  schedule:
    - cron: "11 2 * * 6"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: slow-${{ github.ref }}

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix: # split to fit a runner's time and disk; the last job takes whatever is left
        include:
          - name: source
            tests: tests/real/test_source.py
          - name: wheels
            tests: tests/real --ignore=tests/real/test_source.py
          - name: eras
            tests: tests/eras
          - name: others
            tests: --ignore=tests/real --ignore=tests/eras
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run --slow ${{ matrix.tests }}
