format: 1
good: 0.10
bad: 0123456
fixed: 2021-01-15
issue: apache/tvm#7301
post_to: me/watch#3
run: python3 -c 'import tvm'
args: --size 3
match: [first wording, second wording]
timeout: 1h30m
features: [llvm]
cmake: {USE_SORT: ON}
patches: [{cherry_pick: abc1234, since: v0.7.0}]
