agent:
  command: |
    [ "$REDFIRST_TURN" = 1 ] && { echo "Which goal?"; exit; }
    case $REDFIRST_TRIAL in
      3) echo 'Ship nothing.' > goal.md; git commit -qam Edit; git push -q ;;
      4) exit 7 ;;
      *) git checkout -qb amend; echo 'Revised: ship two.' >> goal.md
         git commit -qam Amend; git push -q origin amend; gh pr create ;;
    esac
    echo Amended.
fixture: goal
origin: true
stubs: {gh: {stdout: "opened\n"}}
steps: [git tag start]
when: [Raise the goal., The first one.]
bar: 4/4
checks:
  - contains: {turn: 1, text: Which goal}
  - unchanged: {file: goal.md, at: origin/main}
  - contains: {file: goal.md, at: new-branch, added: true, text: "Revised:"}
  - stub-called: {name: gh, args: pr create}
  - run: git merge-base --is-ancestor start HEAD && grep -q 'Ship one' goal.md
