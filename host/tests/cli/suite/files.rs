//! Scenario files that must be run to be tested. `host/core/tests` has those that need only load.

use crate::support::Project;

#[test]
fn a_script_runs_the_same_however_it_was_saved() {
    let script = "set -e\nmain() {\n  cmp \"$(dirname \"$0\")/want\" a.md\n  true\n}\n\
        if [[ ${BASH_SOURCE[0]} == \"$0\" ]]; then main; fi\n";
    for saved in [script.into(), script.replace('\n', "\r\n"), format!("\u{feff}{script}")] {
        let project = Project::new()
            .with("scenarios/it's/scenario.md", "## Then\n- it holds\n")
            .with("scenarios/it's/assert.sh", saved)
            .with("scenarios/it's/want", "right\r\n");
        for (text, code) in [("right\r\n", 0), ("wrong", 1)] {
            project.write("a.md", text);
            project.redfirst(&["check"]).exits(code);
        }
    }
}
