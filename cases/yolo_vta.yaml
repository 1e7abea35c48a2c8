# VTA's yolov3-tiny tutorial stopped compiling. This runs each commit's own copy on the simulator.
issue: apache/tvm#7301
good: 09c55fd1f3354d2280bb792a252590ac6bd68e58 # added the tutorial, 2020-02
bad: c9474639dd3761b78a457ab274603d87a3dcf9b8 # the reporter's, 2021-01
fixed: v0.8.0 # the first release after the reporter saw it work again
script: yolo_vta.py
match:
  - 172380 vs. 173056
  # From 2021-04, graph_pack should trip over nn.pad's new argument before it gets that far.
  # The tutorial is no less broken, and those commits would otherwise hide the fix.
  - too many values to unpack (expected 1)
features: [llvm, vta_fsim]
pip: [cffi, matplotlib, opencv-python-headless<4.6, Pillow<7]
env: {MPLBACKEND: Agg}
network: true # for the weights and VTA's schedules, which are kept between probes
timeout: 1h
