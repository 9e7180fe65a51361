# Each case starts a real agent program with this project's files. The trial is an error if a
# plugin or skill does not load, or if a hook that fires cannot run. A script plays the model, so
# this needs no key, and says nothing of what a model would do. It calls no tool, and starts none of
# the servers under `mcp`.
title: The agent starts with this project's files loaded
source: harness-bootstrap
when: Hello.
script: Loaded.
checks:
  - contains: Loaded.
