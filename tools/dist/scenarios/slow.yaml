agent: {command: sleep 60; echo done}
when: Wait.
trials: 1
checks: [contains: done]
