# Weekly: run the tests with the oldest version of each dependency that pyproject.toml allows.
name: lower-bounds

on:
  schedule:
    - cron: "29 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11" # the oldest supported, for which the old releases have wheels
      - run: .ci/run --lower-bounds
