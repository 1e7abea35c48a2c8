name: tvmbisect
description: Bisect, watch or prebuild one TVM case, or triage a tracker, going on from where the last run stopped.

inputs:
  case:
    description: The path of the case file. For triage, the source of the reports, such as OWNER/REPO.
    required: true
  command:
    description: run, watch, prebuild or triage.
    default: run
  budget:
    description: Stop after this long. Leave time to save the caches within the job's six hours.
    default: 5h
  args:
    description: More flags, split at spaces, such as --post or --post OWNER/REPO#N.
    default: ""
  name:
    description: The name of the job's caches and artifact, if a case has several jobs. Default is the case's.
    default: ""
  token:
    description: The token to post with. The default one can write only to this repository.
    default: ${{ github.token }}
  state-branch:
    description: The branch of this repository where watch keeps its state, or prebuild its store.
    default: tvmbisect-state
  base-image:
    description: The image that the toolchains are layered on.
    default: debian:bookworm-slim
  cache-limit:
    description: The size limit for builds, and separately for ccache.
    default: 1500M
  cache-toolchains:
    description: With false, only the base image is cached, and each job installs its toolchains.
    default: "true"

outputs:
  exit-code:
    description: tvmbisect's exit code. 0, 1 (no single answer) and 75 (budget spent) do not fail the step.
    value: ${{ steps.tvmbisect.outputs.exit-code }}
  folder:
    description: The run's folder, which is also the artifact. For triage, it is the site to publish.
    value: ${{ steps.install.outputs.home }}/run
  junit:
    description: The path of the run's JUnit XML. It is empty if the run wrote none.
    value: ${{ steps.junit.outputs.path }}

runs:
  using: composite
  steps:
    - name: Install
      id: install
      shell: bash
      env:
        CASE: ${{ inputs.case }}
        CACHE_TOOLCHAINS: ${{ inputs.cache-toolchains }}
        NAME: ${{ inputs.name }}
      run: |
        home=$RUNNER_TEMP/tvmbisect
        python3 -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        name=${NAME:-$(basename -- "${CASE%.*}")}
        if [ "$CACHE_TOOLCHAINS" = false ]; then images=base; else images=images; fi
        echo "home=$home" >>"$GITHUB_OUTPUT"
        echo "images=tvmbisect-$images" >>"$GITHUB_OUTPUT"
        echo "name=${name//[^A-Za-z0-9_.-]/_}" >>"$GITHUB_OUTPUT"

    # Cache entries are immutable, so each run saves under a new key and restores the newest.
    - name: Restore journals
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.home }}/journals
        key: tvmbisect-journals/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: tvmbisect-journals/${{ steps.install.outputs.name }}/

    - name: Restore builds and ccache
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.home }}/cache
        key: tvmbisect-work/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: tvmbisect-work/${{ steps.install.outputs.name }}/

    - name: Restore images
      id: restored-images
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.home }}/images.tar.zst
        key: ${{ steps.install.outputs.images }}/${{ steps.install.outputs.name }}/
        restore-keys: ${{ steps.install.outputs.images }}/${{ steps.install.outputs.name }}/

    # Not on a branch, since a job that runs strangers' scripts must have no token that can push.
    - name: Restore the state of triage
      if: inputs.command == 'triage'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.home }}/state
        key: tvmbisect-state/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: tvmbisect-state/${{ steps.install.outputs.name }}/

    - name: Unpack
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      run: |
        mkdir -p cache
        if [ -d journals ]; then cp -a journals/. cache; fi
        if [ -f images.tar.zst ]; then
          zstd -dc images.tar.zst | docker load --quiet
          rm images.tar.zst
        fi

    - name: Fetch the state
      id: state
      if: inputs.command == 'watch' || inputs.command == 'prebuild'
      shell: bash
      env:
        BRANCH: ${{ inputs.state-branch }}
        STATE: ${{ steps.install.outputs.home }}/state
        STATE_TOKEN: ${{ github.token }}
      run: '"$GITHUB_ACTION_PATH/.github/state.sh" fetch'

    - name: tvmbisect
      id: tvmbisect
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        CASE: ${{ inputs.case }}
        COMMAND: ${{ inputs.command }}
        GITHUB_TOKEN: ${{ inputs.token }}
        HOME_FOLDER: ${{ steps.install.outputs.home }}
        TVMBISECT_BASE_IMAGE: ${{ inputs.base-image }}
        TVMBISECT_BUDGET: ${{ inputs.budget }}
        TVMBISECT_CACHE_DIR: ${{ steps.install.outputs.home }}/cache
        TVMBISECT_CACHE_LIMIT: ${{ inputs.cache-limit }}
      run: exec "$GITHUB_ACTION_PATH/.github/bisect.sh"

    # Actions kills a cancelled step after ten seconds, whether or not it has written its reports.
    - name: Write the reports of a cancelled run
      if: always() && steps.tvmbisect.outcome == 'cancelled'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      run: if [ -f run/journal.jsonl ]; then venv/bin/tvmbisect report run; fi

    - name: Pick what is safe to publish
      if: inputs.command == 'triage'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      run: venv/bin/tvmbisect step site triage run

    - name: Find the JUnit XML
      id: junit
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        JUNIT: ${{ steps.install.outputs.home }}/run/junit.xml
      run: if [ -f "$JUNIT" ]; then echo "path=$JUNIT" >>"$GITHUB_OUTPUT"; fi

    - name: Push the state
      if: always() && steps.state.outcome == 'success'
      shell: bash
      env:
        BRANCH: ${{ inputs.state-branch }}
        COMMAND: ${{ inputs.command }}
        STATE: ${{ steps.install.outputs.home }}/state
        STATE_TOKEN: ${{ github.token }}
      run: '"$GITHUB_ACTION_PATH/.github/state.sh" push'

    - name: Pack what is worth keeping
      id: pack
      if: always() && steps.tvmbisect.outcome != 'skipped'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      env:
        BASE_IMAGE: ${{ inputs.base-image }}
        CACHE_TOOLCHAINS: ${{ inputs.cache-toolchains }}
        PREFIX: ${{ steps.install.outputs.images }}/${{ steps.install.outputs.name }}/
        RESTORED: ${{ steps.restored-images.outputs.cache-matched-key }}
      run: |
        shopt -s nullglob
        rm -rf journals
        for folder in cache/v*/*; do
          case ${folder##*/} in
          journals | logs | resolved | repairs | fresh | files) # all that a search needs to go on
            target=journals/${folder#cache/}
            mkdir -p "${target%/*}"
            mv "$folder" "$target"
            ;;
          builds | ccache) ;;
          *) rm -rf "$folder" ;; # quicker to fetch or make again than to cache
          esac
        done
        echo "folders=ready" >>"$GITHUB_OUTPUT"

        # The journals hold only for the base image that they were made on, and its tag moves.
        base=$(docker image inspect --format '{{.Id}}' "$BASE_IMAGE" 2>/dev/null || true)
        images=()
        if [ "$CACHE_TOOLCHAINS" != false ]; then
          mapfile -t images < <(docker images --format '{{.Repository}}:{{.Tag}}' tvmbisect | sort)
        fi
        key=$PREFIX$(echo "$base" "${images[@]}" | sha256sum | cut -c1-16)
        if [ -n "$base" ] && [ "$key" != "$RESTORED" ]; then
          docker save "$BASE_IMAGE" "${images[@]}" | zstd -q -T0 -o images.tar.zst
          echo "images-key=$key" >>"$GITHUB_OUTPUT"
        fi

    - name: Save builds and ccache
      if: always() && steps.pack.outputs.folders == 'ready'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.home }}/cache
        key: tvmbisect-work/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Save images
      if: always() && steps.pack.outputs.images-key != ''
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.home }}/images.tar.zst
        key: ${{ steps.pack.outputs.images-key }}

    # Last, since a full cache drops what was used longest ago.
    - name: Save journals
      if: always() && steps.pack.outputs.folders == 'ready'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.home }}/journals
        key: tvmbisect-journals/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Save the state of triage
      if: always() && inputs.command == 'triage' && steps.tvmbisect.outcome != 'skipped'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.home }}/state
        key: tvmbisect-state/${{ steps.install.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the run
      if: always() && steps.install.outcome == 'success'
      uses: actions/upload-artifact@v6
      with:
        name: tvmbisect-${{ steps.install.outputs.name }}-${{ github.run_attempt }}
        path: ${{ steps.install.outputs.home }}/run
