# VTA's yolov3-tiny tutorial stopped compiling. This runs each commit's own copy up to graph_pack.
issue: apache/tvm#7301
good: 09c55fd1f3354d2280bb792a252590ac6bd68e58 # added the tutorial, 2020-02
bad: c9474639dd3761b78a457ab274603d87a3dcf9b8 # the reporter's, 2021-01
fixed: v0.8.0 # the first release after the reporter saw it work again
script: yolo_vta.py
match:
  - 172380 vs. 173056
  # From 2021-04, graph_pack should fail on nn.pad's new argument before it gets that far.
  # The tutorial is still broken there, and those commits would otherwise hide the fix.
  - too many values to unpack (expected 1)
features: [llvm, vta_fsim]
pip: [cffi]
env: {TOPHUB_LOCATION: NONE} # tuning logs matter only after graph_pack
timeout: 1h
# None of these addresses has been tried. The checksums are those that several other projects list.
downloads:
  - url: https://raw.githubusercontent.com/pjreddie/darknet/master/cfg/yolov3-tiny.cfg
    mirrors:
      - https://raw.githubusercontent.com/pjreddie/darknet/c0f330362e59ea4a2caf0f6fdb3ceb75bb359536/cfg/yolov3-tiny.cfg
      - https://cdn.jsdelivr.net/gh/pjreddie/darknet@master/cfg/yolov3-tiny.cfg
    sha256: 84eb7a675ef87c906019ff5a6e0effe275d175adb75100dcb47f0727917dc2c7
  - url: https://data.pjreddie.com/files/yolov3-tiny.weights
    mirrors:
      - https://pjreddie.com/media/files/yolov3-tiny.weights
      - https://github.com/ultralytics/yolov3/releases/download/v8/yolov3-tiny.weights
      - https://github.com/smarthomefans/darknet-test/raw/master/yolov3-tiny.weights
    sha256: dccea06f59b781ec1234ddf8d1e94b9519a97f4245748a7d4db75d5b7080a42c
  # The repro loads this library and no checksum is known, so it comes only from its makers.
  - url: https://raw.githubusercontent.com/dmlc/web-data/bacb85726a0f3c2eb77190d70927b6553f98f772/darknet/lib/libdarknet2.0.so
    mirrors:
      - https://github.com/dmlc/web-data/raw/main/darknet/lib/libdarknet2.0.so
without_downloads: yolo_vta_minimal.yaml
