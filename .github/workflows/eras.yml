# Builds upstream TVM once in each era, and runs the reported bugs on its real history.
name: eras

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 1 * *"

permissions:
  contents: read

concurrency:
  group: eras-${{ github.ref }}

jobs:
  build:
    name: ${{ matrix.era }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        include: # a date means main's last commit by that day
          - {era: HalideIR and NNVM, at: "2019-06-01", vta: true}
          - {era: vta_fsim and NNVM, at: v0.6.0, vta: true}
          - {era: vta/config, at: 09c55fd1f3354d2280bb792a252590ac6bd68e58, vta: true}
          - {era: vta-hw submodule, at: "2020-05-01", vta: true}
          - {era: topi in tvm, at: c9474639dd3761b78a457ab274603d87a3dcf9b8, vta: true}
          - {era: libbacktrace, at: v0.8.0, vta: true}
          - {era: C++17, at: v0.10.0, vta: true}
          - {era: unity, at: "2024-06-01", vta: true}
          - {era: VTA gone, at: "2025-01-01"}
          - {era: Relay gone, at: "2025-04-01"}
          - {era: FFI in the tree, at: "2025-07-01"}
          - {era: FFI as a package, at: "2025-09-01"}
          - {era: tvm-ffi submodule, at: "2025-12-01"}
          - {era: tvm_compiler, at: "2026-05-01"}
          - {era: C++20, at: "2026-08-01"}
          - {era: tvm-tirx, at: "2026-11-01"}
    env:
      AT: ${{ matrix.at }}
      FEATURES: llvm, cuda${{ matrix.vta && ', vta_fsim' || '' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - name: Build, import and ask for each feature
        run: |
          cat >era.yaml <<CASE
          bad: "$AT"
          script: tests/eras/upstream_smoke.py
          args: [$FEATURES]
          features: [$FEATURES]
          CASE
          tvmbisect check era.yaml --at "$AT" --out run
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: era-${{ matrix.at }}
          path: run

  cases:
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        case:
          - yolo_vta
          - yolo_vta_minimal
          - quantized_sigmoid
          - onnx_ssd_mobilenet
          - mxnet_mask_dtype
          - fold_scale_axis
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          case: cases/${{ matrix.case }}.yaml
