# Nightly: bisect each case in cases/, and watch each in cases/watched/.
name: bisect

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: tvmbisect
  cancel-in-progress: false

jobs:
  list:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      run: ${{ steps.list.outputs.run }}
      watch: ${{ steps.list.outputs.watch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: list
        run: |
          shopt -s nullglob
          list() { jq -cn '$ARGS.positional' --args "$@"; }
          echo "run=$(list cases/*.yaml)" >>"$GITHUB_OUTPUT"
          echo "watch=$(list cases/watched/*.yaml)" >>"$GITHUB_OUTPUT"

  run:
    needs: list
    if: needs.list.outputs.run != '[]'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        case: ${{ fromJSON(needs.list.outputs.run) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          case: ${{ matrix.case }}

  watch:
    needs: list
    if: needs.list.outputs.watch != '[]'
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the state branch
      issues: write
    strategy:
      fail-fast: false
      matrix:
        case: ${{ fromJSON(needs.list.outputs.watch) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          case: ${{ matrix.case }}
          command: watch
          args: --post
          token: ${{ secrets.TVMBISECT_TOKEN || github.token }}
