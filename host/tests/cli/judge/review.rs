//! `review`, with a command as the judge.

use serde_json::{Value, json};

use crate::support::{Outcome, Project};

const NEW: &str = "Goals last one month.";
const OLD: &str = "A goal lasts a quarter.";

pub fn contradiction(why: &str) -> Value {
    json!({"changed": NEW, "contradicts": OLD, "why": why})
}

/// Under this `[judge]` table, a.md has gained a line that b.md contradicts.
pub fn edited(table: &str) -> Project {
    let project = Project::new().with("redfirst.toml", format!("[judge]\n{table}\n"));
    project.write("a.md", "# A\nPlans are short.\n");
    project.write("b.md", format!("# B\n\n{OLD}\n"));
    project.commit();
    project.with("a.md", format!("# A\nPlans are short.\n\n{NEW}\n"))
}

/// The judge logs each request, and gives this reply.
pub fn answering(reply: &str) -> Project {
    edited("command = 'cat >> requests; cat reply'").with("reply", reply)
}

fn review(project: &Project, more: &[&str]) -> Outcome {
    project.redfirst(&[&["review", "--json"], more].concat())
}

fn requests(project: &Project) -> Vec<Value> {
    let log = std::fs::read_to_string(project.path("requests")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn last_material(project: &Project) -> String {
    requests(project).pop().unwrap()["material"].as_str().unwrap().to_owned()
}

#[test]
fn a_finding_is_a_warning_with_both_places() {
    let project = answering(&json!([contradiction("Two \u{1b}[2Jlengths.")]).to_string());
    let found = &review(&project, &[]).exits(0).json()["findings"][0];
    assert_eq!(found["changed"], json!({"file": "a.md", "line": 4, "quotation": NEW}));
    assert_eq!(found["contradicts"], json!({"file": "b.md", "line": 3, "quotation": OLD}));
    let material = format!(
        "File: a.md\n  # A\n  Plans are short.\n  \n+ {NEW}\nFile: b.md\n  # B\n  \n  {OLD}\n"
    );
    assert_eq!(requests(&project), [json!({"material": material, "task": "review"})]);
    project.redfirst(&["review"]).exits(0).says("warning: Two lengths.").says("b.md:3");
}

#[test]
fn a_finding_that_the_pages_do_not_bear_out_is_dropped_and_counted() {
    let invented = json!({"changed": NEW, "contradicts": "Invented words.", "why": ""});
    let reply = json!([invented, contradiction("")]).to_string();
    let json = review(&answering(&reply), &[]).exits(0).json();
    assert_eq!((json["findings"].as_array().unwrap().len(), &json["dropped"]), (1, &json!(1)));
}

#[test]
fn a_judge_that_fails_is_exit_3_and_never_a_clean_review() {
    for reply in ["", "Looks fine.", "{}", r#"[{"text": "x", "passed": true}]"#] {
        let project = answering(reply);
        project.redfirst(&["review"]).exits(3).says("malformed twice").omits("no contradiction");
        assert_eq!(requests(&project).len(), 2);
    }
    assert_eq!(review(&edited("command = 'exit 4'"), &[]).exits(3).json()["status"], "failed");
    let clean = answering("None:\n```json\n[]\n```").with("c.md", "An empty list is [].");
    clean.redfirst(&["review"]).exits(0).says("no contradiction found");
}

#[test]
fn with_no_changed_line_the_judge_is_not_asked() {
    let project = answering("[]");
    project.commit();
    project.write("a.md", format!("\u{feff}# A\r\n\r\n\r\n{NEW}  \r\n"));
    std::fs::rename(project.path("b.md"), project.path("moved.md")).unwrap();
    for other in ["code.py", "fixtures/f/a.md", "ignored.md"] {
        project.write(other, "New words.");
    }
    project.write(".gitignore", "ignored.md");
    std::os::unix::fs::symlink("code.py", project.path("link.md")).unwrap();
    assert_eq!(review(&project, &[]).exits(0).json()["status"], "unchanged");
    project.redfirst(&["review"]).exits(0).says("nothing to review");
    assert!(requests(&project).is_empty());

    project.write("docs/New.MD", "New words.");
    assert_eq!(review(&project, &[]).exits(0).json()["changed"], json!(["docs/New.MD"]));
    assert_eq!(last_material(&project).matches("New words.").count(), 1);
    assert_eq!(review(&project, &["--against", "HEAD~"]).json()["changed"][0], "a.md");
}

#[test]
fn what_does_not_fit_is_unread_and_the_changed_lines_come_first() {
    let project = answering("[]");
    let filler = "Nothing of note.\n".repeat(10);
    project.write(
        "redfirst.toml",
        project.read("redfirst.toml") + "[limits]\njudge-material-bytes = 300",
    );
    project.write("a.md", filler.repeat(9));
    project.write("another.md", &filler);
    project.write("z.md", format!("{filler}Goals last."));
    project.commit();
    project.write("a.md", filler.repeat(9) + NEW);
    assert_eq!(review(&project, &[]).exits(0).json()["unread"], json!(["a.md", "another.md"]));
    assert!(last_material(&project).starts_with(&format!("File: a.md\n+ {NEW}\nFile: z.md")));
    project.redfirst(&["review"]).says("in what was read").says("another.md");

    project.write("a.md", NEW.repeat(99));
    project.redfirst(&["review"]).exits(0).says("not reviewed").omits("no contradiction");
    assert_eq!(requests(&project).len(), 2);
}

#[test]
fn a_mistake_or_a_dry_run_makes_no_call() {
    let project = answering("[]");
    review(&project, &["--against", "nowhere"]).exits(2).says("not a commit");
    review(&project, &["--comment", "no/folder.md"]).exits(2).says("cannot write");
    project.redfirst(&["review", "--dry-run"]).exits(0).says("One request of");
    assert!(requests(&project).is_empty());
    review(&project.with("redfirst.toml", ""), &[]).exits(2).says("needs a judge");
    let keyless = edited("kind = 'anthropic'\nmodel = 'm'\nbase-url = 'http://judge.invalid'");
    review(&keyless, &[]).exits(2).says("ANTHROPIC_API_KEY is not set");
    review(&keyless, &["--dry-run"]).exits(0);
}

#[test]
fn a_project_in_a_sub_folder_reviews_only_its_own_files() {
    let config = "[judge]\ncommand = 'cat >> ../requests; echo []'";
    let outer = Project::bare().with("sub/redfirst.toml", config).with("sub/a.md", "Old.\n");
    outer.commit();
    let outer = outer.with("a.md", "Outside.\n").with("sub/a.md", "Old.\nNew.\n");
    review(&outer, &["-C", "sub"]).exits(0);
    assert_eq!(last_material(&outer), "File: a.md\n  Old.\n+ New.\n");
}
