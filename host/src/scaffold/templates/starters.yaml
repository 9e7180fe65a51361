# One case for each skill. To finish one, give it the keys below. Delete those that you do not need.
#
#     archived: null
#     source: what really went wrong, and when
#     files: {notes.md: What the agent finds in its workspace.}
#     when: What the user said, word for word.
#     checks: [contains: what the reply must say, unchanged: notes.md]
archived: A starter, still to be filled in.

# `redfirst prove` expects each case to go red without its skill.
controls:
  no-skill: {skills: []}
