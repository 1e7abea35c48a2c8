# Move the pin to each new release of TVM.
repo: pypi:apache-tvm-ffi
bad: latest
script: test_with_tvm.py
pip: [apache-tvm==0.27.0.post1]
