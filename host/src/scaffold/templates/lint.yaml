title: Agents can load this project's skills, plugins, settings and instructions
checks:
  # To leave a folder out: {file: ., except: drafts}
  - lint: .
    chafe: An agent skips a file that it cannot read, and says nothing.
