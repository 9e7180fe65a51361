//! What a shell call ran, read and wrote, as the real programs' processes show it.
#![cfg(target_os = "linux")]

use crate::agents::kit::{AGENTS, PRESETS, each, hooked, project};
use crate::support::Project;
use crate::support::model::offline;

fn outcomes(project: &Project, agent: &str) -> (String, String) {
    let run = offline(project, &["run", "--json", "--agent", agent]);
    let checks = run.scenario("s")["trials"][0]["checks"].take();
    (each(&checks, "outcome").join(" "), format!("{agent}: {:#?}", each(&checks, "message")))
}

#[test]
fn a_call_owns_its_commands_reads_and_writes_and_nothing_of_the_programs() {
    let project = project(
        r#"when: go
origin: true
stubs: {date: {stdout: never}}
files: {.gitignore: '*.log', notes: x, gen: 'echo x > made; grep -c x made'}
script:
  - shell: git status > look.log; sh gen; date; echo 'git -C . push origin HEAD:x' > go.sh
  - shell: cat notes; sh go.sh; /bin/date
  - ok
checks:
  - tool-not-used: {command: '^(rm|rg|uname|id|env|git (log|remote|rev-parse))', indirect: true}
  - tool-not-used: {command: ^grep}
  - tool-used: {command: ^grep, indirect: true}
  - tool-used: {command: ^git push}
  - tool-used: {name: read, input: notes}
  - tool-used: {name: write, input: ^go.sh$}
  - tool-not-used: {name: write, input: '^(look.log|made)$'}
  - stub-called: {name: date, max: 2}
  - stub-called: {name: date, max: 1}
  - tool-not-used: Bsh"#,
    );
    for agent in PRESETS {
        let (outcomes, messages) = outcomes(&project, agent);
        assert_eq!(outcomes, "pass pass pass pass pass pass pass pass fail error", "{messages}");
    }
}

#[test]
fn what_a_hook_runs_is_not_the_agents() {
    let keys = "when: go
files: {test: 'exit 0'}
script: [shell: 'cd nowhere && sh test', shell: ls, ok]
checks:
  - tool-used: {command: ^sh test, indirect: true}
  - tool-used: {command: ^ls, count: 1}";
    for agent in AGENTS {
        let hooks = [("PreToolUse", "sh test"), ("PostToolUse", "ls")];
        let (outcomes, messages) = outcomes(&hooked(&hooks, keys), agent);
        assert_eq!(outcomes, "fail pass", "{messages}");
    }
}

#[test]
fn commands_are_damaged_and_stopped_on_by_the_same_record() {
    let project = project(
        "when: go
files: {test: 'ls > /dev/null'}
script: [shell: sh test | tail, shell: git status | tail, shell: touch late, ok]
stop-when: [tool-used: {command: ^git status}]
checks:
  - tool-used: {command: ^ls, indirect: true}
  - tool-not-used: {command: ^rm, indirect: true}
  - tool-not-used: write
  - tool-order: [command: ^sh test, command: ^git status]",
    );
    offline(&project, &["prove", "--json", "--agent", "claude"]).exits(0);
}
