# What the workflow `prebuild` builds: main, with the default features. It runs no repro.
bad: main
run: "true"
