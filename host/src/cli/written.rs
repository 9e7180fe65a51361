//! Shows what `init` or `import` did.

use redfirst_report::{harmless, joined, print, print_json};
use serde_json::json;

use super::Globals;
use crate::scaffold::Written;

pub fn show(written: &Written, globals: &Globals) {
    if globals.json {
        return print_json(&joined([json!({"format": 1}), json!(written)]));
    }
    let Written { created, kept, left_out, next } = written;
    for (label, lines) in
        [("created", created), ("kept", kept), ("left out", left_out), ("next", next)]
    {
        for line in lines {
            print(&format!("{label:>8}  {}", harmless(&line.replace('\n', " "))));
        }
    }
}
