# A function did not compile once FoldScaleAxis had left a tensor constant in it. No good version
# is known, so the run looks for one. The report is a post on TVM's forum, about 0.6.dev0;
# its address is not known.
bad: v0.6.0 # the post names no commit, so this is the next release: the run checks that it fails
script: fold_scale_axis.py
match: op->is_scalar()
