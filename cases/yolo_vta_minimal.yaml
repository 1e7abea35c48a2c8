# The failure of yolo_vta in a graph of seven operators: no weights, no network, the same builds.
issue: apache/tvm#7301
good: 09c55fd1f3354d2280bb792a252590ac6bd68e58
bad: c9474639dd3761b78a457ab274603d87a3dcf9b8
fixed: v0.8.0
script: yolo_vta_minimal.py
match: 172380 vs. 173056
features: [llvm, vta_fsim]
