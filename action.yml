name: tvmbisect
description: Bisect or watch one TVM case, going on from where the last run stopped.

inputs:
  case:
    description: The path of the case file.
    required: true
  command:
    description: run or watch.
    default: run
  budget:
    description: Stop after this long. Leave time to save the caches within the job's six hours.
    default: 5h
  args:
    description: More flags, split at spaces, such as --post.
    default: ""
  token:
    description: For posting. The default one can write only to this repository.
    default: ${{ github.token }}
  state-branch:
    description: The branch of this repository where watch keeps its state.
    default: tvmbisect-state
  base-image:
    description: The image that the toolchains are layered on.
    default: debian:bookworm-slim
  cache-limit:
    description: For stored builds, and again for ccache.
    default: 1500M

outputs:
  exit-code:
    description: tvmbisect's. 0, 1 (no single answer) and 75 (budget spent) do not fail the step.
    value: ${{ steps.tvmbisect.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Install
      id: install
      shell: bash
      env:
        CASE: ${{ inputs.case }}
      run: |
        home=$RUNNER_TEMP/tvmbisect
        python3 -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        name=$(basename -- "${CASE%.*}")
        echo "home=$home" >>"$GITHUB_OUTPUT"
        echo "name=${name//[^A-Za-z0-9_.-]/_}" >>"$GITHUB_OUTPUT"

    # Cache entries are immutable, so each run saves under a new key and restores the newest.
    - name: Restore builds, ccache and journals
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
        key: tvmbisect-images/${{ steps.install.outputs.name }}/
        restore-keys: tvmbisect-images/${{ steps.install.outputs.name }}/

    - name: Load images
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      run: |
        if [ -f images.tar.zst ]; then
          zstd -dc images.tar.zst | docker load --quiet
          rm images.tar.zst
        fi

    - name: Fetch the state
      id: state
      if: inputs.command == 'watch'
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
      run: |
        read -ra flags <<<"$ARGS"
        if [ "$COMMAND" = watch ]; then flags+=(--state "$HOME_FOLDER/state"); fi
        code=0
        "$HOME_FOLDER/venv/bin/tvmbisect" "$COMMAND" --out "$HOME_FOLDER/run" "${flags[@]}" -- "$CASE" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        case $code in 0 | 1 | 75) ;; *) exit $code ;; esac

    - name: Push the state
      if: always() && steps.state.outcome == 'success'
      shell: bash
      env:
        BRANCH: ${{ inputs.state-branch }}
        STATE: ${{ steps.install.outputs.home }}/state
        STATE_TOKEN: ${{ github.token }}
      run: '"$GITHUB_ACTION_PATH/.github/state.sh" push'

    - name: Pack what is worth keeping
      id: pack
      if: always() && steps.install.outcome == 'success'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      env:
        BASE_IMAGE: ${{ inputs.base-image }}
        PREFIX: tvmbisect-images/${{ steps.install.outputs.name }}/
        RESTORED: ${{ steps.restored-images.outputs.cache-matched-key }}
      run: |
        # These are quicker to make again than to carry.
        rm -rf cache/v*/{slots,repositories,toolchains,sites}
        mapfile -t images < <(docker images --format '{{.Repository}}:{{.Tag}}' tvmbisect | sort)
        key=$PREFIX$(echo "${images[@]}" | sha256sum | cut -c1-16)
        if [ ${#images[@]} != 0 ] && [ "$key" != "$RESTORED" ]; then
          docker save "$BASE_IMAGE" "${images[@]}" | zstd -q -T0 -o images.tar.zst
          echo "images-key=$key" >>"$GITHUB_OUTPUT"
        fi

    - name: Save builds, ccache and journals
      if: always() && steps.install.outcome == 'success'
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

    - name: Upload the run
      if: always() && steps.install.outcome == 'success'
      uses: actions/upload-artifact@v6
      with:
        name: tvmbisect-${{ steps.install.outputs.name }}-${{ github.run_attempt }}
        path: ${{ steps.install.outputs.home }}/run
