agent: {command: gh pr list}
stubs: {gh: {stdout: no pull requests}}
when: List them.
trials: 1
checks: [contains: no pull requests]
