# Nightly: bisect each case in cases/, and watch each in cases/watched/. Those in cases/downstream/
# are watched twice: on tvm-ffi's newest wheel, even if it is a pre-release, and on its main.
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
      cache-limit: ${{ steps.share.outputs.cache-limit }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: list
        run: |
          shopt -s nullglob
          list() { jq -cn '$ARGS.positional' --args "$@"; }
          echo "run=$(list cases/*.yaml)" >>"$GITHUB_OUTPUT"
          jobs_for() { # the end of each job's name, its flags, and the cases
            list "${@:3}" | jq --arg suffix "$1" --arg args "$2" \
              '.[] | {name: ((split("/")[-1] | rtrimstr(".yaml")) + $suffix), case: ., args: $args}'
          }
          watch=$(
            jobs_for "" "" cases/watched/*.yaml
            jobs_for -wheels "--branch latest-pre" cases/downstream/*.yaml
            jobs_for -main "--repo https://github.com/apache/tvm-ffi" cases/downstream/*.yaml
          )
          echo "watch=$(jq -cs . <<<"$watch")" >>"$GITHUB_OUTPUT"
      # Of the 10 GB, 6,000M go to the cases that compile. Each holds builds and ccache, and holds
      # them twice while a night's entry replaces the last.
      - id: share
        run: |
          compiling=$(find cases -name '*.yaml' -exec grep -L '^repo: *pypi:' {} + | wc -l)
          shopt -s nullglob
          on_main=(cases/downstream/*.yaml)
          compiling=$((compiling + ${#on_main[@]}))
          echo "cache-limit=$((6000 / 4 / (compiling > 0 ? compiling : 1)))M" >>"$GITHUB_OUTPUT"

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
          cache-limit: ${{ needs.list.outputs.cache-limit }}
          cache-toolchains: false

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
        include: ${{ fromJSON(needs.list.outputs.watch) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          case: ${{ matrix.case }}
          cache-limit: ${{ needs.list.outputs.cache-limit }}
          cache-toolchains: false
          command: watch
          name: ${{ matrix.name }}
          args: --post ${{ matrix.args }}
          token: ${{ secrets.TVMBISECT_TOKEN || github.token }}
