# Nightly: run the scripts in apache/tvm's reports that need triage, and publish the page of results.
# It only reads apache/tvm, so it works from a fork; see docs/service.md.
name: triage

on:
  schedule:
    - cron: "29 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: tvmbisect-triage
  cancel-in-progress: false

jobs:
  # This job runs strangers' scripts, so its token can only read.
  triage:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: triage
        uses: ./
        env:
          TVMBISECT_BACKEND: docker
        with:
          case: apache/tvm
          command: triage
          name: triage
          args: --label needs-triage --repo ${{ vars.TVMBISECT_REPO || 'https://github.com/apache/tvm' }}
          budget: 5h
          base-image: ${{ vars.TVMBISECT_BASE_IMAGE || 'debian:bookworm-slim' }}
          cache-limit: 200M # what is left of the repository's cache beside the nightly cases
          cache-toolchains: false
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ steps.triage.outputs.folder }}

  # A repository has one Pages site. Where that is the store of `prebuild`, the page must not
  # replace it, and is left as the run's artifact.
  publish:
    needs: triage
    if: vars.TVMBISECT_PREBUILD_FROM == ''
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
