use redfirst_oracle::testing::Memory;
use redfirst_table::run;

use crate::ORACLES;

const TARGET: &str = "\u{feff}---\r\ntitle: x\r\n---\r\n# The `run` step: why?\r\n## Über\r\n## Über\r\nSet ext\r\n---\r\n<a name='Old'></a>\r\n```\r\n# Fenced\r\n```\r\n";

fn with_page(page: &str) -> Memory {
    Memory::new()
        .fixture("docs/page.md", page)
        .fixture("my target.md", TARGET)
        .fixture("src/a.rs", "[x](gone)")
}

#[test]
fn sound_links_pass() {
    let page = "# Own\n[a](../my%20target.md#the-run-step-why) [b](<../my target.md#%C3%BCber-1> 'title')
[c](/my%20target.md#set-ext) [d](../my%20target.md?raw=1#old) [e](#own) [f](../src/) [g](../src/a.rs#L1)
[h](https://example.invalid/gone) [i](mailto:a@example.invalid) `[j](gone)` <!-- <a href=\"gone\"> -->

~~~\n[k](gone)\n~~~\n\n[^note]: words\n";
    run(
        ORACLES,
        &with_page(page),
        r#"
        pass links {} => 7 relative links in 2 files
        pass links "docs"
        fail links "src" => no file
        fail links "src/a.rs" => there is no src/gone
        fail links "manual" => does not exist
    "#,
    );
}

#[test]
fn each_kind_of_broken_link_fails() {
    for link in [
        "[a](gone.md)",
        "![a](gone.png)",
        "[a]: gone.md",
        "<img alt=x src=\"gone.png\">",
        "[a](#gone)",
        "[a](Page.md)",
        "[a](../../page.md)",
        "[a](../my%20target.md#fenced)",
        "[a](../my%20target.md#über-2)",
        "[a](../my%20target.md#title-x)",
    ] {
        run(
            ORACLES,
            &with_page(&format!("Text\n\n{link}\n")),
            r#"fail links "**/*.md" => @docs/page.md:3"#,
        );
    }
}

#[test]
fn a_link_is_followed_through_symlinks_and_out_of_the_fixture() {
    for (outcome, target) in [
        ("pass", "alias.md#set-ext"),
        ("fail", "alias.md#gone"),
        ("pass", "code/a.rs"),
        ("fail", "code/b.rs"),
        ("fail", "dangling"),
        ("fail", "loop"),
        ("pass", "../scenarios/s.md#given"),
        ("fail", "../scenarios/s.md#gone"),
        ("fail", "../scenarios/t.md"),
    ] {
        let links = [
            ("alias.md", "../my target.md"),
            ("code", "../src"),
            ("dangling", "x"),
            ("loop", "loop"),
        ];
        let page =
            with_page(&format!("[a]({target})")).file("left-out", "scenarios/s.md", "# Given");
        let evidence = links.iter().fold(page, |evidence, (name, to)| {
            evidence.entry("after", &format!("docs/{name}"), redfirst_oracle::FileKind::Symlink, to)
        });
        run(ORACLES, &evidence, &format!(r#"{outcome} links "docs/page.md""#));
    }
}
