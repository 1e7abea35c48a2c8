format: 1
repo: https://example.invalid/toy
docker: {memory: 2G}
shared:
  tools: {packages: [cmake]}
recipes:
  - name: toy
    use: tools
    inputs: [src]
    rules: [{when: {exists: vta}, cmake: {USE_VTA_FSIM: ON}}]
