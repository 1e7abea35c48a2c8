# Move the pin to each new release of tilelang.
repo: pypi:apache-tvm-ffi
bad: latest
script: test_with_tilelang.py
pip: [tilelang==0.1.16]
packages: [pytorch 2.13.* cpu_generic*] # PyPI's torch brings gigabytes of CUDA libraries
