//! A view, as a Seatbelt profile.

use std::ffi::OsString;

use crate::sandbox::confine::view::{Access, View};

/// Terminals are told apart by the extension that a program gets when it opens one itself.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow pseudo-tty)
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;
/// The system's own TLS library asks this service whether a certificate is good.
const CERTIFICATES: &str = "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";

pub struct Profile {
    pub text: String,
    /// Paths go to sandbox-exec as `-D` arguments, so that none is ever read as part of a rule.
    pub parameters: Vec<OsString>,
}

impl Profile {
    /// The last rule that matches decides, and a view lists parents before their children.
    pub fn new(view: &View, ports: &[u16]) -> Self {
        let (mut text, mut parameters) = (BASE.to_owned(), Vec::new());
        for (index, (path, access)) in view.rules.iter().enumerate() {
            let mut parameter = OsString::from(format!("-DPATH{index}="));
            parameter.push(path);
            parameters.push(parameter);
            let (read, write) = match access {
                Access::Hidden => ("deny", "deny"),
                Access::Read => ("allow", "deny"),
                Access::Write => ("allow", "allow"),
            };
            let place = format!("(subpath (param \"PATH{index}\"))");
            text +=
                &format!("({read} file-read-data file-read-xattr file-map-executable {place})\n");
            text += &format!("({write} file-write* {place})\n");
        }
        for port in ports {
            text += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
        }
        if !ports.is_empty() {
            text += CERTIFICATES;
        }
        Self { text, parameters }
    }
}
