# With no `when`, a scenario is static: one pass over the project's own files, with no agent.
# `redfirst check` runs these. `redfirst oracle list` shows what else they can check.
title: The project's files are in order
checks:
  - exists: redfirst.toml
    chafe: An example. Say here what once went wrong.
