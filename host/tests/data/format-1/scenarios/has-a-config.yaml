checks:
  - contains: {file: fixtures/goal/goal.md, text: Ship}
