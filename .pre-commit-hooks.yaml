- id: redfirst-check
  name: redfirst check
  description: Validates every scenario and runs the static ones. Needs redfirst on PATH.
  entry: redfirst check
  language: system
  pass_filenames: false
  always_run: true
