//! What agent programs make of the name of an MCP server's tool.

use regex::regex;

/// Stands for any one character that is no letter or digit.
const GAP: char = '\0';
/// What goes before the server's name, and between that and the tool's.
const FORMS: [(&str, &str); 4] =
    [("mcp\0\0", "\0\0"), ("mcp\0\0", "\0"), ("mcp\0", "\0"), ("", "\0")];
/// Copilot CLI cuts a name here, and numbers those that are then the same.
const COPILOT_LENGTH: usize = 64;
/// Gemini CLI keeps this much of each end of a long name, around three dots.
const GEMINI_END: usize = 30;
/// Codex ends a name of this length with a hash, in place of the rest.
const CODEX_LENGTH: usize = 127;

/// Whether `own` may be some program's name for this tool. For `ask` of `db`, Gemini CLI has
/// `mcp_db_ask`, OpenCode `db_ask` and Copilot CLI `db-ask`. Each also replaces some punctuation
/// and shortens long names, so one name may fit several tools.
pub fn could_spell(own: &str, server: &str, tool: &str) -> bool {
    // Codex also adds a hash to names that would otherwise be the same.
    let unhashed = regex!(r"_[0-9a-f]{12}(__|\.|$)").replace_all(own, "$1");
    let [own, unhashed] = [own, &unhashed].map(|name| Vec::from_iter(name.chars()));
    FORMS.iter().any(|(start, between)| {
        let full = Vec::from_iter(format!("{start}{server}{between}{tool}").chars());
        agrees(&own, &full)
            || agrees(&unhashed, &full)
            || full.len() > own.len() && is_shortened(&own, &unhashed, &full)
    })
}

fn is_shortened(own: &[char], unhashed: &[char], full: &[char]) -> bool {
    let starts_it = |start: &[char]| agrees(start, &full[..start.len()]);
    match own.len() {
        COPILOT_LENGTH => {
            let digits = own.iter().rev().take(3).take_while(|one| one.is_ascii_digit()).count();
            starts_it(&own[..COPILOT_LENGTH - digits])
        }
        CODEX_LENGTH.. => unhashed.len() < own.len() && starts_it(unhashed),
        _ => {
            own.get(GEMINI_END..GEMINI_END + 3) == Some(&['.'; 3])
                && starts_it(&own[..GEMINI_END])
                && agrees(&own[GEMINI_END + 3..], &full[full.len() - GEMINI_END..])
        }
    }
}

/// Programs replace other characters with `_` or `-`, but none replaces a `_`.
fn agrees(own: &[char], written: &[char]) -> bool {
    let agree = |(&own, &written): (&char, &char)| match (own, written) {
        (_, GAP) => !own.is_ascii_alphanumeric(),
        ('_' | '-', _) if written != '_' => !written.is_ascii_alphanumeric(),
        _ => own == written,
    };
    own.len() == written.len() && own.iter().zip(written).all(agree)
}

#[cfg(test)]
mod tests {
    use super::could_spell;

    #[test]
    fn each_programs_spelling_fits_the_tool_and_no_other() {
        for own in [
            "mcp__my-db__rows.drop",
            "mcp__my-db__rows_drop",
            "mcp__my_db.rows_drop",
            "mcp__my_db_5574a978aaa2__rows_drop_7f7f623111dd",
            "mcp_my-db_rows.drop",
            "my-db_rows_drop",
            "my-db-rows-drop",
        ] {
            assert!(could_spell(own, "my-db", "rows.drop"), "{own}");
            assert!(!could_spell(own, "my-db", "rows.dro"), "{own}");
            assert!(!could_spell(own, "db", "rows.drop"), "{own}");
        }
        assert!(!could_spell("db-rows-drop", "db", "rows_drop"));
        assert!(!could_spell("mcp_db_rows.drop", "db", "rows-drop"));
    }

    #[test]
    fn a_shortened_name_fits_only_a_long_tool() {
        let tool = "abcdefghij".repeat(14);
        for own in [
            format!("db-{}", &tool[..61]),
            format!("db-{}2", &tool[..60]),
            format!("mcp_db_{}...{}", &tool[..23], &tool[110..]),
            format!("mcp__db__{}_9502e78ac876", &tool[..106]),
        ] {
            assert!(could_spell(&own, "db", &tool), "{own}");
            assert!(!could_spell(&own, "db", &tool[..50]), "{own}");
            assert!(!could_spell(&own, "db", &format!("x{tool}")), "{own}");
        }
    }
}
