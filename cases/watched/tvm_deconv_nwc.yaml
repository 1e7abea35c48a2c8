# No release passes yet. Add post_to to be told of the first that does.
repo: pypi:apache-tvm
bad: 0.25.0
script: tvm_deconv_nwc.py
