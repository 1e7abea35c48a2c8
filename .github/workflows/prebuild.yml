# Nightly: extend the store on the branch tvmbisect-store with main's new commits.
# It runs once the repository has the variable TVMBISECT_PREBUILD_FROM; see docs/stores.md.
name: prebuild

on:
  schedule:
    - cron: "43 0 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: tvmbisect-prebuild
  cancel-in-progress: false

jobs:
  prebuild:
    if: vars.TVMBISECT_PREBUILD_FROM != ''
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the store's branch
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          case: .github/prebuild.yaml
          command: prebuild
          args: --good ${{ vars.TVMBISECT_PREBUILD_FROM }}
          state-branch: tvmbisect-store
          base-image: ${{ vars.TVMBISECT_BASE_IMAGE || 'debian:bookworm-slim' }}
          cache-limit: 200M # what is left of the repository's cache beside the nightly cases
          cache-toolchains: false
