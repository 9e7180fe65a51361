# Each case starts a real agent program with this project's files. The trial is an error if a
# plugin or skill does not load, or if a hook cannot run. A script plays the model, so this needs no
# key, and says nothing of what a model would do. Servers under `mcp` are not started.
title: The agent starts with this project's files loaded
source: harness-bootstrap
when: Hello.
script: Loaded.
checks:
  - contains: Loaded.
