# Move the pin to each new release of xgrammar.
repo: pypi:apache-tvm-ffi
bad: latest
script: test_with_xgrammar.py
pip: [xgrammar==0.2.9]
packages: [pytorch 2.13.* cpu_generic*] # PyPI's torch brings gigabytes of CUDA libraries
