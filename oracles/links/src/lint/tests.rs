use redfirst_oracle::FileKind;
use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::{Value, json};

use crate::ORACLES;

const SOUND: &str = "---\nname: tidy\ndescription: Tidies.\n---\n";

fn plugin() -> Memory {
    Memory::new().fixture("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
}

/// `expected` is the outcome, and then ` => ` and words for each thing that must be said.
#[track_caller]
fn lints(evidence: &Memory, expected: &str) {
    let (outcome, words) = expected.split_at(4);
    run(ORACLES, evidence, &format!(r#"{outcome} lint "."{words}"#));
}

const QUIET: &str = "pass => warning=[]";

#[test]
fn front_matter_is_held_to_the_programs_that_read_it() {
    let long = format!("---\nname: a\ndescription: {}\n---\n", "x".repeat(1025));
    let full = format!("---\nname: a\ndescription: {}\n---\n", "é".repeat(1024));
    let cut = format!("---\ndescription: a\nwhen_to_use: {}\n---\n", "x".repeat(1536));
    let (colon, bom) = ("---\nname: a\ndescription: Use: now\n---\n", format!("\u{feff}{SOUND}"));
    for (home, text, expected) in [
        ("skills", SOUND, QUIET),
        ("skills", &*SOUND.replace('\n', "\r\n"), QUIET),
        (
            "skills",
            "---\nname: Other Name\nhint: [a] [b]\nx: 1\nx: 2\ndescription: `a`\n---\n",
            QUIET,
        ),
        ("skills", "# Tidy", "fail => does not start with front matter => specification"),
        ("skills", "---\nname: a\n", "fail => no `---` closes it"),
        ("skills", "---\nname: a\ndescription: a\nstray\nb: c\n---\n", "fail => not YAML"),
        ("skills", "---\nname: a\ndescription: [a]\n---\n", "fail => SKILL.md:3 => not text"),
        ("skills", "---\ndescription: a\n---\n", "fail => no `name`"),
        ("skills", &long, "fail => 1025 characters"),
        ("skills", &full, QUIET),
        (
            "skills",
            "---\nname: a\ndescription: Fixes issue #12 fast\n---\n",
            "pass => \"#12 fast\"",
        ),
        ("skills", "---\nname: a\ndescription: Fixes # a note\n---\n", QUIET),
        ("kit/skills", "---\ndescription: a\n---\n", QUIET),
        ("kit/skills", "---\nname: a\n---\n", "fail => does not list the skill"),
        ("kit/skills", "---\ndisable-model-invocation: true\n---\n", QUIET),
        ("kit/skills", &cut, "pass => first 1,536"),
        ("kit/skills", "---\ndescription: a --- b\n---\n", "pass => ends the front matter"),
        (".claude/skills", "Tidy.", "pass => by its first line"),
        (".claude/skills", &bom, QUIET),
        (".agents/skills", &bom, "fail => Codex drops"),
        (".agents/skills", colon, QUIET),
        (".github/skills", colon, "fail => Copilot CLI drops"),
        (".gemini/skills", "---\ndescription: a\n---\n", "fail => Gemini CLI drops"),
        (".opencode/skills", "---\nname: 1\ndescription: a\n---\n", "fail => OpenCode drops"),
        ("guides", "# A guide", "pass => it is no skill"),
    ] {
        lints(&plugin().fixture(&format!("{home}/tidy/SKILL.md"), text), expected);
    }
    lints(&plugin().fixture(".claude/skills/group/a/SKILL.md", SOUND), "fail => move the skill up");
    for (link, target, expected) in [
        (".claude/skills/a", "../../skills/a", QUIET),
        (".claude/skills/a", "../../skills/gone", "fail => symlink"),
        ("CLAUDE.md", "AGENT.md", "fail => symlink to AGENT.md"),
    ] {
        let evidence = plugin().fixture("skills/a/SKILL.md", SOUND);
        lints(&evidence.entry("after", link, FileKind::Symlink, target), expected);
    }
    lints(&plugin().fixture("skills/a/skill.md", SOUND), "fail => rename it");
    lints(&plugin().fixture("skills/a/SKILL.md", b"\xff\xfe-\0"), "fail => UTF-16");
}

#[test]
fn commands_and_sub_agents_need_front_matter_that_parses() {
    let stray = "---\nname: a\ndescription: a\n\n<example>\nuser: hi\n---\n";
    for (path, text, expected) in [
        ("kit/commands/a.md", "Do it.", "pass => 1 command"),
        (".claude/commands/b/a.md", stray, "fail => ignores all of it"),
        ("kit/agents/README.md", "# Agents", QUIET),
        ("kit/agents/a.md", "---\ndescription: a\n---\n", "pass => 1 sub-agent"),
        ("kit/agents/a.md", stray, "fail => with no description"),
        (".claude/agents/a.md", SOUND, QUIET),
        (".claude/agents/a.md", "---\ndescription: a\n---\n", "fail => needs a `name`"),
        (".claude/agents/a.md", "---\nname: a\n---\n", "fail => no `description`"),
        (".claude/agents/a.md", &SOUND[4..], "fail => first line is not"),
        ("src/agents/a.md", stray, QUIET),
    ] {
        lints(&plugin().fixture(path, text), expected);
    }
}

#[test]
fn a_named_file_must_exist_unless_the_snapshot_cannot_tell() {
    let project = || {
        let files = [("skills/a/ref.md", ""), ("top.md", "@gone.md"), (".gitignore", "dist/\n")];
        let evidence = files.iter().fold(plugin(), |all, (path, text)| all.fixture(path, text));
        evidence.entry("after", "skills/a/shared", FileKind::Symlink, "../../../elsewhere")
    };
    let sound = "[a](ref.md#x) [b](top.md) [c]({baseDir}/x.md) [d](url) [d](www.example.invalid) ![d](chart.png) `[e](gone.md)` [f](dist/x.js) \
                 [g](../../../x.md) [h](shared/x.md) [i](https://example.invalid/x.md) <img src=gone.png> @gone.md";
    for (path, text, expected) in [
        ("skills/a/SKILL.md", format!("{SOUND}{sound}"), QUIET),
        ("skills/a/SKILL.md", format!("{SOUND}\n[a](gone.md)"), "fail => SKILL.md:6 => gone.md"),
        (
            "CLAUDE.md",
            "@types/node `@gone.md` a@gone.md @x.local.md @skills/a/ref.md.".into(),
            QUIET,
        ),
        ("CLAUDE.md", "Read\n\n- @gone.md.".into(), "fail => CLAUDE.md:3: it imports gone.md"),
        ("CLAUDE.md", "@top.md @CLAUDE.md".into(), "fail => top.md:1: it imports gone.md"),
        ("AGENTS.md", "x\n".repeat(16_384), QUIET),
        ("AGENTS.md", "x\n".repeat(16_385), "pass => AGENTS.md:16385 => 32 KiB"),
    ] {
        lints(&project().fixture(path, text), expected);
    }
}

#[test]
fn hooks_have_their_form_and_their_scripts() {
    let on =
        |event: &str, hook: Value| json!({ "hooks": { event: [{ "hooks": [hook] }] } }).to_string();
    let runs = |command: &str| on("Stop", json!({ "type": "command", "command": command }));
    let (kit, settings) = ("kit/hooks/hooks.json", ".claude/settings.json");
    for (path, text, expected) in [
        (kit, runs("sh \"${CLAUDE_PLUGIN_ROOT}/plain.sh\" ${CLAUDE_PLUGIN_ROOT}/out"), QUIET),
        (kit, runs("$CLAUDE_PLUGIN_ROOT/run.sh; echo"), QUIET),
        (kit, runs("${CLAUDE_PLUGIN_ROOT}/lost.sh || true"), QUIET),
        (
            kit,
            runs("uv run \"${CLAUDE_PLUGIN_ROOT}\"/lost.py"),
            "fail => lost.py, which does not exist",
        ),
        (kit, runs("${CLAUDE_PLUGIN_ROOT}/plain.sh"), "fail => not executable"),
        (settings, runs("\"$CLAUDE_PROJECT_DIR\"/kit/run.sh"), QUIET),
        (settings, runs("python3 .claude/hooks/lost.py"), "fail => lost.py"),
        (settings, runs("cd $CLAUDE_PROJECT_DIR && npx -y tsx bin/lost.ts"), "fail => lost.ts"),
        (settings, runs("python3 -c 'import a/b.py'"), QUIET),
        (settings, r#"{"permissions": {"allow": "Bash"}}"#.into(), "fail => not a list"),
        (kit, "{\n\"hooks\": oops".into(), "fail => hooks.json:2 => not JSON"),
        (kit, format!("\u{feff}{}", runs("true")), "fail => byte-order mark"),
        (settings, format!("\u{feff}{}", runs("true")), QUIET),
        (kit, r#"{"Stop": []}"#.into(), "fail => not under `hooks`"),
        (kit, r#"{"hooks": [{}]}"#.into(), "fail => drops the whole plugin"),
        (kit, on("preToolUse", json!({})), "fail => write `PreToolUse`"),
        (kit, on("AfterLunch", json!({})), "pass => `AfterLunch` is not"),
        (
            kit,
            on("Stop", json!({ "command": "true" })),
            "fail => no `type`, so Claude Code never runs",
        ),
        (
            settings,
            on("PreToolUse", json!({ "type": "http" })),
            "fail => no `url` => the whole file",
        ),
        (
            kit,
            on("Stop", json!({ "type": "prompt", "prompt": "a", "timeout": "5" })),
            "fail => `timeout`",
        ),
        ("other/hooks/hooks.json", r#"{"hooks": {"stop": [{"command": "x"}]}}"#.into(), QUIET),
    ] {
        let evidence = plugin().fixture("kit/plain.sh", "").fixture(path, text);
        lints(&evidence.entry("after", "kit/run.sh", FileKind::Executable, ""), expected);
    }
}

#[test]
fn manifests_and_servers_are_ones_that_load() {
    let (manifest, market) = ("kit/.claude-plugin/plugin.json", ".claude-plugin/marketplace.json");
    let listing =
        |entry: Value| json!({ "name": "m", "owner": { "name": "o" }, "plugins": [entry] });
    let serving = |server: Value| json!({ "mcpServers": { "db": server } });
    for (path, content, expected) in [
        (manifest, json!({ "name": "My_Kit", "skills": ["./skills"], "author": "a" }), QUIET),
        (manifest, json!({ "name": "my kit" }), "fail => needs a `name`"),
        (manifest, json!({ "name": "a", "version": 1 }), "fail => `version`"),
        (manifest, json!({ "name": "a", "skills": "skills" }), "fail => start with ./"),
        (manifest, json!({ "name": "a", "agents": "./skills" }), "fail => not a .md file"),
        (manifest, json!({ "name": "a", "commands": "./gone" }), "fail => does not exist"),
        (manifest, json!({ "name": "a", "hooks": { "stop": [] } }), "fail => write `Stop`"),
        ("kit/.claude-plugin/commands/a.md", json!(""), "fail => one folder up"),
        (market, listing(json!({ "name": "a", "source": "./kit" })), QUIET),
        (market, listing(json!({ "name": "a", "source": { "source": "github" } })), QUIET),
        (market, listing(json!({ "name": "a", "source": "kit" })), "fail => start with ./"),
        (market, listing(json!({ "name": "a", "source": "./gone" })), "fail => does not exist"),
        (market, listing(json!({ "name": "a" })), "fail => lacks"),
        (market, json!({ "name": "m", "plugins": [] }), "fail => an `owner`"),
        ("kit/.mcp.json", json!({ "db": { "command": "x" } }), QUIET),
        (".mcp.json", json!({ "db": { "command": "x" } }), "fail => `mcpServers`"),
        (".mcp.json", serving(json!({ "type": "http", "url": "u" })), QUIET),
        (".mcp.json", serving(json!({ "url": "u" })), "fail => no `type`"),
        (".mcp.json", serving(json!({ "command": "x", "env": { "A": 1 } })), "fail => `env`"),
        (
            "kit/.mcp.json",
            serving(json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/s.js"] })),
            "fail => s.js",
        ),
        ("kit/.codex-plugin/plugin.json", json!({ "skills": "./gone" }), "fail => Codex finds no"),
        ("bare/.codex-plugin/plugin.json", json!({ "skills": "./skills" }), QUIET),
        ("gemini-extension.json", json!({ "name": "a", "version": "1" }), QUIET),
        ("gemini-extension.json", json!({ "name": "a" }), "fail => no `version`"),
    ] {
        let evidence = plugin().fixture("kit/skills/a/SKILL.md", SOUND);
        lints(&evidence.fixture(path, content.to_string()), expected);
    }
}

#[test]
fn samples_count_only_when_named_and_finding_nothing_is_no_pass() {
    let evidence = Memory::new()
        .fixture("skills/test/SKILL.md", SOUND)
        .fixture("skills/test/assets/AGENTS.md", "@gone.md")
        .fixture("tests/skills/bad/SKILL.md", "")
        .fixture("guide/SKILL.md", "")
        .fixture("src/a.rs", "");
    run(
        ORACLES,
        &evidence,
        r#"
        pass lint {"except": "guide"} => checked 1 skill
        fail lint "tests" => bad/SKILL.md
        fail lint "guide" => front matter
        fail lint ["skills", "src"] => src holds no skill
        fail lint "gone" => does not exist
    "#,
    );
}

#[test]
fn a_symlink_out_of_the_project_is_not_counted_as_checked() {
    let linked = |all: Memory| all.entry("after", "CLAUDE.md", FileKind::Symlink, "../shared.md");
    lints(&linked(Memory::new().fixture("a.rs", "")), "fail => lead out of the project");
    lints(&linked(plugin()), "pass => checked 1 manifest");
}
