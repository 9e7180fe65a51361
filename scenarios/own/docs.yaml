# This repository's own static checks. `make test` runs them.
tags: own
cases:
  - id: own-links
    checks:
      - links: [README.md, docs/**/*.md]
        chafe: Pages and headings get renamed.
      - references: {file: [README.md, docs/**/*.md, Makefile, .ci/run], pattern: '\b((?:tools/)?scripts/[a-z/-]*[a-z])', to: $1}
        chafe: The docs name scripts in running text, where no link checker looks.

  - id: own-skills
    checks:
      - lint: [host/src/scaffold/templates/skill, docs/examples]
        chafe: Users install the one, and copy the others.

  - id: own-agent-versions
    checks:
      - name: Claude Code's version
        identical:
          of:
            - {file: tools/scripts/install/agents, capture: 'claude-code@([\d.]+\d)'}
            - {file: docs/recipes/github/weekly.yml, capture: 'claude-code@([\d.]+\d)'}
            - {file: docs/recipes/github/pull-request.yml, capture: 'claude-code@([\d.]+\d)'}
        chafe: The workflows must install the version that the tests really drive.
      - name: every agent's version
        identical:
          of:
            - {file: tools/scripts/install/agents, capture: '\w@(\d+\.\d+\.\d+)'}
            - {file: docs/reference/agents.md, capture: '\| (\d+\.\d+\.\d+) '}
        chafe: The docs must name the versions that the tests really drive.

  - id: own-toolchain-versions
    checks:
      - name: the Rust that builds the host
        identical:
          of:
            - {file: Cargo.toml, capture: 'rust-version = "(.+)"'}
            - {file: README.md, capture: 'with Rust (\d+\.\d+)'}
        chafe: The README is where a new user learns it.
      - name: the Rust that builds the oracles
        census:
          text: 1.96.0
          files: [docs/development.md, tools/scripts/check-macos, tools/scripts/install/wasm-toolchain]
          within: [README.md, docs, tools]
        chafe: The built-ins are reproducible only with one compiler.
