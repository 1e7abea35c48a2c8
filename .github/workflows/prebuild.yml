# Nightly: extend the store on the branch tvmbisect-store with main's new commits,
# and serve it from GitHub Pages.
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

  # A push with the job's token starts no Pages build, so the branch is deployed from here.
  # A prebuild that failed part of the way has still pushed the builds that it made.
  publish:
    needs: prebuild
    if: ${{ !cancelled() && needs.prebuild.result != 'skipped' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: tvmbisect-store
          path: store
          persist-credentials: false
      - uses: actions/upload-pages-artifact@v5
        with:
          path: store
      - id: deploy
        uses: actions/deploy-pages@v5
      - name: Say where the store is
        env:
          URL: ${{ steps.deploy.outputs.page_url }}
        run: echo "Read the store with \`--store $URL\`." >>"$GITHUB_STEP_SUMMARY"
