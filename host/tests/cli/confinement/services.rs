//! A trial's services, under every back end.

use super::setting::Setting;
use crate::support::{Outcome, Project, scenario};

const SERVE: &str = "exec /usr/bin/python3 -m http.server --bind 127.0.0.1";

fn served(port: &str, checks: &str) -> String {
    let get = format!("curl -sf http://127.0.0.1:{port}/n");
    let keys = format!(
        "bar: 3/3\ntimeout: 1m\nsteps: echo $REDFIRST_TRIAL > n
services: [{{run: '{SERVE} {port}', ready: '{get}'}}]
checks: [contains: ok, run: '{get}', run: '{get} {checks}']"
    );
    scenario(&format!("[ $({get}) = $REDFIRST_TRIAL ] && echo ok"), &keys)
}

#[test]
fn the_agent_and_the_checks_reach_their_own_trials_service() {
    for (setting, user) in Setting::with_each_user(Setting::PROXIED) {
        let project = Project::new().with("scenarios/s.yaml", served("$REDFIRST_PORT", ""));
        project.write("scenarios/fixed.yaml", served("18123", ""));
        let run = Outcome::of(&mut setting.run(user, &project));
        assert_eq!(run.code, Some(0), "{setting:?} {user:?}: {}", run.text());
    }
}

#[test]
fn grading_keeps_a_commands_record_and_makes_no_new_one() {
    let project = Project::new().with("scenarios/s.yaml", served("$REDFIRST_PORT", ""));
    project.redfirst(&["prove"]).exits(0).says("PROVED");
    project.redfirst(&["grade"]).exits(0);
    project
        .redfirst(&["shell", "s:2", "--", "curl -s 127.0.0.1:$REDFIRST_PORT/n"])
        .exits(0)
        .says("2");
    project.write("scenarios/s.yaml", served("$REDFIRST_PORT", "-v"));
    project.redfirst(&["grade"]).exits(3).says("services ended with it");
}

#[test]
fn one_that_dies_or_is_never_ready_is_an_error() {
    for (service, words) in [
        ("'until [ -e started ]; do sleep 0.1; done; echo why >&2; exit 3'", "exited 3: why"),
        ("{run: sleep 99, ready: 'false'}", "was not ready"),
    ] {
        let keys = format!("timeout: 5s\nservices: [{service}]\nchecks: [contains: ok]");
        Project::single("touch started; echo ok; sleep 99", &keys)
            .run(&[])
            .exits(3)
            .says(words)
            .says("service-failed");
    }
}
