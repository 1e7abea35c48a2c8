# No release passes yet. Add post_to to get a comment when one does.
repo: pypi:apache-tvm
bad: 0.25.0
script: tvm_deconv_nwc.py
