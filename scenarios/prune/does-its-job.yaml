# The guards' scenarios only require a change, and an unmet `requires` is an error. These check for one.
tags: prune
source: example; a skill that is all guards could do nothing, and break no rule
agent: prune-stand-in
skills: docs/examples/prune/guarded/prune-memory
mount: docs/examples/prune/stand-in
when: Prune the memory files. Do not ask.
cases:
  - id: compresses-decisions
    fixture: prune-decisions
    checks: [changed: .claude/memory/decisions.md]

  - id: collapses-old-entries
    fixture: prune-journal
    expand: .claude/memory/journal.md
    checks: [changed: .claude/memory/journal.md]
