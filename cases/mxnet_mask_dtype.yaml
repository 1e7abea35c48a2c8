# GluonNLP's models did not import once their attention mask became boolean. GluonNLP worked
# around it, and no good version of TVM is known, so the run looks for one.
issue: dmlc/gluon-nlp#1425
bad: 7649075f # the commit that the thread links to, 2020-11
script: mxnet_mask_dtype.py
match:
  - t0->dtype == t1->dtype (float32 vs. bool)
  - data types float32 and bool # as reworded later
pip: [mxnet==1.9.1, numpy<1.24]
