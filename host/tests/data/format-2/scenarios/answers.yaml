# The agent is a stand-in. It repeats its instructions, unless its model is the small one.
agent: {command: '[ "$REDFIRST_MODEL" = small ] || cat "$REDFIRST_SUBJECT/rules.md"; true'}
instructions: rules.md
git: false
when: Name a fruit.
trials: 1
checks: [contains: plum]
