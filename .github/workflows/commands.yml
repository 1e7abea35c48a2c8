# Answers the comments /bisect, /explain and /try #N on an issue, from people with write access.
# To use it in another repository, copy this file and set TVMBISECT_SOURCE; see docs/service.md.
# Never put the text of a comment or an issue in an expression here: tvmbisect reads the event file.
name: commands

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  authorise:
    if: ${{ !github.event.issue.pull_request }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      command: ${{ steps.authorise.outputs.command }}
      issue: ${{ steps.authorise.outputs.issue }}
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TVMBISECT_SOURCE || github.repository }}
          ref: ${{ vars.TVMBISECT_REF }}
          persist-credentials: false
      - run: pipx install .
      - id: authorise
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: tvmbisect step authorise >>"$GITHUB_OUTPUT"

  # This job runs a stranger's script, and for /try builds a stranger's code. So its token can only
  # read, and it saves no cache that a later run would use.
  run:
    needs: authorise
    if: needs.authorise.outputs.command != '' && needs.authorise.outputs.command != 'malformed'
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
      issues: read
    env:
      TVMBISECT_BACKEND: docker
      TVMBISECT_BASE_IMAGE: ${{ vars.TVMBISECT_BASE_IMAGE || 'debian:bookworm-slim' }}
      TVMBISECT_STORE: ${{ vars.TVMBISECT_STORE }}
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TVMBISECT_SOURCE || github.repository }}
          ref: ${{ vars.TVMBISECT_REF }}
          persist-credentials: false
      - run: pipx install .
      - name: Triage the issue
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ISSUE: ${{ needs.authorise.outputs.issue }}
          REPO: ${{ vars.TVMBISECT_REPO || 'https://github.com/apache/tvm' }}
          TVMBISECT_BUDGET: ${{ needs.authorise.outputs.command == 'bisect' && '5h' || '3h' }}
        run: tvmbisect triage "$ISSUE" --repo "$REPO" --out "$RUNNER_TEMP/run/triage"
      - name: Explain the bug, or try the pull request
        if: needs.authorise.outputs.command != 'bisect'
        env:
          TVMBISECT_BUDGET: 2h
        run: tvmbisect step follow-up "$RUNNER_TEMP/run"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: tvmbisect-command
          path: ${{ runner.temp }}/run
          overwrite: true # when the job is run again

  answer:
    needs: [authorise, run]
    if: always() && needs.authorise.outputs.command != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TVMBISECT_SOURCE || github.repository }}
          ref: ${{ vars.TVMBISECT_REF }}
          persist-credentials: false
      - run: pipx install .
      # Outside the workspace, so that none of its files can be imported or run.
      - uses: actions/download-artifact@v7
        continue-on-error: true # a run that failed may have left none
        with:
          name: tvmbisect-command
          path: ${{ runner.temp }}/run
      - name: Answer
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: tvmbisect step answer "$RUNNER_TEMP/run"
