//! `codex exec` does not report the hooks that it runs. So each hook command in the trial's
//! `CODEX_HOME` is wrapped in a script that records its output and exit code.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use redfirst_core::evidence::SessionHealth;
use redfirst_core::model::LenientJson;
use redfirst_core::shell::quoted;
use serde_json::Value;

use super::launch::OWN_NAME;
use crate::home::HomeFolder;
use crate::reading::hooks::{self, HookExit};
use crate::subject::MANIFESTS;

const RECORDS: &str = "hook-records";
const CONFIG: &str = "config.toml";
const INDEX: &str = "index";
/// Written in place of the exit code when a hook starts, if Codex will wait for it.
const BEGUN: &str = "begun";

pub struct HookRecorder {
    records: HomeFolder,
    /// How much of the index has been read.
    offset: u64,
}

impl HookRecorder {
    /// None if neither a step nor a plugin brought any hook.
    pub fn install(codex_home: &HomeFolder) -> io::Result<Option<Self>> {
        let records = quoted(&codex_home.path.join(RECORDS).to_string_lossy());
        let mut wrapped = wrap_file(codex_home, "hooks.json", &records)?;
        wrapped += wrap_config(codex_home, &records)?;
        if let Ok(ours) = codex_home.open(&format!("plugins/cache/{OWN_NAME}")) {
            for plugin in ours.folders()? {
                for version in plugin.folders()? {
                    wrapped += wrap_plugin(&version, &records)?;
                }
            }
        }
        let records = (wrapped > 0).then(|| codex_home.make(RECORDS)).transpose()?;
        Ok(records.map(|records| Self { records, offset: 0 }))
    }

    pub fn read(&mut self, vitals: &mut SessionHealth, turn: u32, limit: u64) -> io::Result<()> {
        let text = |name: &str, offset| {
            let read = self.records.read_from(name, offset, limit);
            read.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let index = text(INDEX, self.offset)?;
        let mut unfinished = BTreeMap::new();
        for line in index.lines() {
            let [process, code, event] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            if code == BEGUN {
                unfinished.insert(process, event);
                continue;
            }
            unfinished.remove(process);
            let stdout = text(&format!("{process}.out"), 0)?;
            let stderr = text(&format!("{process}.err"), 0)?;
            let exit = HookExit { code: code.parse().ok(), stdout: &stdout, stderr: &stderr };
            hooks::record(vitals, turn, event, &exit);
        }
        for event in unfinished.into_values() {
            let exit = HookExit { code: None, stdout: "", stderr: "it timed out" };
            hooks::record(vitals, turn, event, &exit);
        }
        self.offset += index.len() as u64;
        Ok(())
    }
}

fn wrap_config(codex_home: &HomeFolder, records: &str) -> io::Result<usize> {
    let text = codex_home.read_settings(CONFIG)?;
    let mut config: Value = toml::from_str(&text).map_err(io::Error::other)?;
    let wrapped = config.get_mut("hooks").map_or(0, |hooks| wrap(hooks, records));
    if wrapped > 0 {
        codex_home.write(CONFIG, &toml::to_string(&config).map_err(io::Error::other)?)?;
    }
    Ok(wrapped)
}

/// A manifest may hold the hooks itself, or name other files than the usual one.
fn wrap_plugin(plugin: &HomeFolder, records: &str) -> io::Result<usize> {
    let mut files = BTreeSet::from(["hooks/hooks.json".to_owned()]);
    for manifest in MANIFESTS {
        let named = read_json(plugin, manifest)?["hooks"].take();
        let named = named.strings().into_iter().chain(named.as_str().map(str::to_owned));
        files.extend(named.map(|path| path.trim_start_matches("./").to_owned()));
        files.insert(manifest.into());
    }

    files.iter().map(|file| wrap_file(plugin, file, records)).sum()
}

fn read_json(folder: &HomeFolder, file: &str) -> io::Result<Value> {
    Ok(serde_json::from_str(&folder.read_settings(file)?).unwrap_or_default())
}

fn wrap_file(folder: &HomeFolder, file: &str, records: &str) -> io::Result<usize> {
    let mut json = read_json(folder, file)?;
    let wrapped = wrap(&mut json, records);
    if wrapped > 0 {
        folder.write(file, &json.to_string())?;
    }
    Ok(wrapped)
}

/// Finds each `{EVENT: [{hooks: [{command}]}]}` under `hooks`, and returns how many it wrapped.
fn wrap(json: &mut Value, records: &str) -> usize {
    if let Some(list) = json.as_array_mut() {
        return list.iter_mut().map(|item| wrap(item, records)).sum();
    }
    let mut wrapped = 0;
    for (key, value) in json.as_object_mut().into_iter().flatten() {
        if key == "hooks" {
            wrapped += wrap(value, records);
            continue;
        }
        let groups = value.as_array_mut().into_iter().flatten();
        let handlers = groups.filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
        for handler in handlers {
            // The end of the session may cut off any other hook, which is not that hook's fault.
            let is_awaited = handler["async"] != true && key != "SessionEnd";
            let Some(command) = handler.get_mut("command") else { continue };
            let (own, event, kept) = (quoted(command.text()), quoted(key), format!("{records}/$$"));
            let begin =
                is_awaited.then(|| format!("echo $$ {BEGUN} {event} >>{records}/{INDEX}; "));
            let begin = begin.unwrap_or_default();
            *command = format!(
                "{begin}(eval {own}) >{kept}.out 2>{kept}.err; code=$?; \
                 echo $$ $code {event} >>{records}/{INDEX}; \
                 cat {kept}.out; cat {kept}.err >&2; exit $code"
            )
            .into();
            wrapped += 1;
        }
    }
    wrapped
}
