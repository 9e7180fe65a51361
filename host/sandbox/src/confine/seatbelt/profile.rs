//! Translates a view into a Seatbelt profile.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use crate::confine::view::{Access, View};

/// The files that the system's bash creates for heredocs, in whichever temp folder it picks.
const HEREDOCS: &str =
    r#"(regex #"^/private/(tmp|var/tmp|var/folders/[^/]+/[^/]+/T)/sh-thd[^/]*$")"#;

#[derive(Default)]
pub struct Profile {
    pub text: String,
    /// Paths go to sandbox-exec as `-D` arguments, so that none is ever read as part of a rule.
    pub parameters: Vec<OsString>,
}

impl Profile {
    /// The last rule that matches decides, and a view lists parents before their children.
    /// `suffix` names the program's own part of the per-user temp and cache folders.
    pub fn new(view: &View, ports: &[u16], suffix: &str) -> Self {
        let mut profile = Self::default();
        profile.include(include_str!("base.sb"));
        for (path, access) in &view.rules {
            let place = profile.place("subpath", path);
            profile.grant(*access, &place);
        }
        let own = format!(r#"(regex #"^/private/var/folders/[^/]+/[^/]+/[TC0]/{suffix}(/|$)")"#);
        profile.grant(Access::Write, &own);
        profile.grant(Access::Write, HEREDOCS);
        // Bun, and so Claude Code, opens each folder above the one that it works in.
        let writable = view.rules.iter().filter(|(_, access)| **access == Access::Write);
        let parents: BTreeSet<_> = writable.flat_map(|(path, _)| path.ancestors()).collect();
        for parent in parents.into_iter().filter(|path| view.access(path) == Access::Hidden) {
            let place = profile.place("literal", parent);
            profile.text += &format!("(allow file-read-data {place})\n");
        }
        for port in ports {
            profile.text +=
                &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
        }
        if !ports.is_empty() {
            profile.include(include_str!("network.sb"));
        }
        profile
    }

    fn include(&mut self, rules: &str) {
        let lines = rules.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
        self.text.extend(lines.flat_map(|line| [line, "\n"]));
    }

    fn place(&mut self, filter: &str, path: &Path) -> String {
        let index = self.parameters.len();
        let mut parameter = OsString::from(format!("-DPATH{index}="));
        parameter.push(path);
        self.parameters.push(parameter);
        format!("({filter} (param \"PATH{index}\"))")
    }

    fn grant(&mut self, access: Access, place: &str) {
        let (read, write) = match access {
            Access::Hidden => ("deny", "deny"),
            Access::Read => ("allow", "deny"),
            Access::Write => ("allow", "allow"),
        };
        self.text +=
            &format!("({read} file-read-data file-read-xattr file-map-executable {place})\n");
        self.text += &format!("({write} file-write* {place})\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial() -> View {
        let rules = [
            ("/opt", Access::Read),
            ("/opt/a \"project\")", Access::Hidden),
            ("/private/var/folders/ab/cd/T/trial/workspace", Access::Write),
        ];
        View { rules: rules.map(|(path, access)| (path.into(), access)).into(), ..View::default() }
    }

    /// `REDFIRST_BLESS=1` rewrites the snapshot.
    #[test]
    fn the_profile_is_as_in_its_snapshot() {
        let Profile { mut text, parameters } = Profile::new(&trial(), &[8080], "redfirst-1");
        text.extend(parameters.iter().map(|parameter| format!("; {}\n", parameter.display())));
        let snapshot = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/seatbelt.sb");
        if std::env::var_os("REDFIRST_BLESS").is_some() {
            std::fs::write(&snapshot, &text).unwrap();
        }
        assert_eq!(text, std::fs::read_to_string(snapshot).unwrap());
    }

    #[test]
    fn only_an_allowed_host_brings_the_network_and_its_services() {
        for word in ["network-outbound", "trustd", "configd"] {
            assert!(Profile::new(&trial(), &[8080], "redfirst-1").text.contains(word));
            assert!(!Profile::new(&trial(), &[], "redfirst-1").text.contains(word));
        }
    }
}
