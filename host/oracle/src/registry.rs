//! Every oracle that a project can name. Components are loaded on first use.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, Place, mistake, nearest, same_name};
use redfirst_core::model::{BUILT_INS, built_in_names};
use redfirst_core::suite::{Check, Config, Limits, Node, Pin};

use super::builtin;
use super::listing::OracleListing;
use super::plugin::{Oracle, Plugin};
use super::prepared::PreparedOracle;
use super::source::{PluginFile, PluginSource};

const LIST: &str = "`redfirst oracle list` shows them all";

pub struct OracleRegistry {
    families: BTreeMap<&'static str, Slot>,
    plugins: BTreeMap<String, Slot>,
    /// The folder that holds the project's plugins.
    folder: String,
    limits: Limits,
}

struct Slot {
    source: PluginSource,
    plugin: OnceLock<Result<Arc<Plugin>, Diagnostic>>,
}

impl Slot {
    fn new(source: PluginSource) -> Self {
        Self { source, plugin: OnceLock::new() }
    }

    fn load(&self, limits: Limits) -> Result<&Arc<Plugin>, Diagnostic> {
        let load = || Plugin::load(&self.source, limits).map(Arc::new);
        self.plugin.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl OracleRegistry {
    /// Finds the project's plugins and checks their pins. Nothing is compiled.
    pub fn new(root: &Path, config: &Config) -> Result<Self, Diagnostics> {
        let registry = Self::unpinned(root, config)?;
        let mut mistakes = Diagnostics::default();
        for (name, pin) in &config.plugins {
            mistakes.ok_or_record(registry.check_pin(name, pin).map_err(|it| it.at(&pin.place)));
        }
        mistakes.into_result(registry)
    }

    pub(super) fn unpinned(root: &Path, config: &Config) -> Result<Self, Diagnostic> {
        let mut registry = Self { folder: config.oracles.clone(), ..Self::built_in(config.limits) };
        registry.discover(root).map_err(|error| {
            mistake!("cannot read the folder {}: {error}", config.oracles)
                .remedy("`oracles` in redfirst.toml names the folder of plugins")
        })?;
        Ok(registry)
    }

    /// A registry with only the built-ins, for use outside a project.
    pub fn built_in(limits: Limits) -> Self {
        let families = builtin::FAMILIES.iter();
        Self {
            families: families.map(|it| (it.name, Slot::new(PluginSource::BuiltIn(it)))).collect(),
            plugins: BTreeMap::new(),
            folder: "oracles".into(),
            limits,
        }
    }

    pub fn prepare(&self, check: &Check) -> Result<PreparedOracle, Diagnostic> {
        let prepared = self.find(&check.oracle).and_then(|(plugin, oracle)| {
            PreparedOracle::new(plugin, oracle, &check.oracle, &check.args)
        });
        prepared.map_err(|mistake| mistake.at(&check.place))
    }

    /// The built-in that selects text for the judge's `compare`.
    pub fn prepare_selection(&self, args: &Node) -> Result<PreparedOracle, Diagnostic> {
        let prepared = self
            .find_built_in(&BUILT_INS.selector)
            .and_then(|(plugin, oracle)| PreparedOracle::new(plugin, oracle, "compare", args));
        prepared.map_err(|mistake| mistake.at(&args.place))
    }

    /// Loads every third-party plugin, used or not, and reads its schemas.
    pub fn validate_all(&self) -> Result<(), Diagnostics> {
        let mut mistakes = Diagnostics::default();
        for slot in self.plugins.values() {
            let valid = slot.load(self.limits).and_then(|plugin| {
                plugin.oracles.iter().try_for_each(|oracle| plugin.schema(oracle).map(drop))
            });
            mistakes.ok_or_record(valid.map_err(|it| it.at(&Place::file(&slot.source.label()))));
        }
        mistakes.into_result(())
    }

    /// The sha256 of each third-party plugin that can be read.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let hash = |slot: &Slot| Some(slot.source.digest().ok()?.to_owned());
        self.plugins.iter().filter_map(|(name, slot)| Some((name.clone(), hash(slot)?))).collect()
    }

    /// A third-party plugin's path, relative to the project's root.
    pub fn file_of(&self, plugin: &str) -> Option<String> {
        self.plugin(plugin).ok().map(|slot| slot.source.label())
    }

    /// The built-ins, then each plugin's oracles. This loads them all.
    pub fn listings(&self) -> Result<Vec<OracleListing>, Diagnostics> {
        self.validate_all()?;
        let mut all: Vec<_> = built_in_names().sorted().map(|it| self.listing(it)).try_collect()?;
        for (prefix, slot) in &self.plugins {
            let plugin = slot.load(self.limits)?;
            for oracle in &plugin.oracles {
                all.push(OracleListing::new(prefix, plugin, oracle)?);
            }
        }
        Ok(all)
    }

    pub fn listing(&self, called: &str) -> Result<OracleListing, Diagnostic> {
        let (plugin, oracle) = self.find(called)?;
        OracleListing::new(called.split('/').next().unwrap_or(called), plugin, oracle)
    }

    fn discover(&mut self, root: &Path) -> io::Result<()> {
        let entries = match fs::read_dir(root.join(&self.folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        let paths: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect()?;
        for path in paths.into_iter().sorted() {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let Some((name, ending)) = file_name.rsplit_once('.') else { continue };
            // macOS leaves a `._NAME` beside each file that it copies to another kind of disk.
            if ending.eq_ignore_ascii_case("wasm") && !file_name.starts_with('.') {
                let file = PluginFile::new(path, self.shown(&file_name), self.limits.plugin_bytes);
                self.plugins.insert(name.to_owned(), Slot::new(PluginSource::File(file)));
            }
        }
        Ok(())
    }

    fn shown(&self, file_name: &str) -> String {
        Path::new(&self.folder).join(file_name).display().to_string()
    }

    fn check_pin(&self, name: &str, pin: &Pin) -> Result<(), Diagnostic> {
        let slot = self.plugin(name).map_err(|missing| {
            let remedy = match (&pin.address, &missing.remedy) {
                (None, Some(own)) => {
                    format!("{own} (`redfirst oracle sync` needs an `address` in the pin)")
                }
                _ => "fetch it with `redfirst oracle sync`".into(),
            };
            missing.remedy(remedy)
        })?;
        let sha256 = slot.source.digest()?;
        if sha256 == pin.sha256 {
            return Ok(());
        }
        let fetch = match pin.address {
            Some(_) => "fetch the pinned one with `redfirst oracle sync --force`, or ",
            None => "",
        };
        Err(mistake!("{} does not match its pin", slot.source.label()).remedy(format!(
            "{fetch}if you trust the new file, put this under [plugins.{name}]: sha256 = \"{sha256}\""
        )))
    }

    fn plugin(&self, name: &str) -> Result<&Slot, Diagnostic> {
        let alike = || self.plugins.iter().find(|(known, _)| same_name(known, name));
        self.plugins.get(name).or_else(|| Some(alike()?.1)).ok_or_else(|| {
            let file = self.shown(&format!("{name}.wasm"));
            let remedy = match nearest(name, self.plugins.keys().map(String::as_str)) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("build the plugin and copy it to {file}"),
            };
            mistake!("no plugin `{name}`: {file} does not exist").remedy(remedy)
        })
    }

    fn find(&self, called: &str) -> Result<(&Arc<Plugin>, &Oracle), Diagnostic> {
        let Some((prefix, name)) = called.split_once('/') else {
            let name = built_in_names().find(|known| same_name(known, called));
            return self.find_built_in(name.ok_or_else(|| self.unknown(called))?);
        };
        let plugin = self.plugin(prefix)?.load(self.limits)?;
        let oracle = plugin.oracle(name).ok_or_else(|| {
            let names = || plugin.oracles.iter().map(|oracle| oracle.description.name.as_str());
            let remedy = match nearest(name, names()) {
                Some(known) => format!("did you mean `{prefix}/{known}`?"),
                None => format!("it has: {}", names().join(", ")),
            };
            mistake!("unknown oracle `{called}`: not in {}", plugin.label).remedy(remedy)
        })?;
        Ok((plugin, oracle))
    }

    fn find_built_in(&self, name: &str) -> Result<(&Arc<Plugin>, &Oracle), Diagnostic> {
        let missing = || mistake!("this build of redfirst lacks the built-in `{name}`");
        let family = BUILT_INS.families.iter().find(|(_, names)| names.iter().any(|it| it == name));
        let slot = family.and_then(|(family, _)| self.families.get(family.as_str()));
        let plugin = slot.ok_or_else(missing)?.load(self.limits)?;
        Ok((plugin, plugin.oracle(name).ok_or_else(missing)?))
    }

    fn unknown(&self, called: &str) -> Diagnostic {
        let remedy = match (nearest(called, built_in_names()), self.plugins.keys().next()) {
            (Some(known), _) => format!("did you mean `{known}`?"),
            (None, Some(plugin)) => format!("a plugin's oracle is called `{plugin}/NAME`; {LIST}"),
            (None, None) => LIST.into(),
        };
        mistake!("unknown oracle `{called}`").remedy(remedy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_components_describe_what_the_index_lists_with_valid_schemas() {
        let registry = OracleRegistry::built_in(Limits::default());
        let described = registry.families.iter().map(|(family, slot)| {
            let oracles = &slot.load(registry.limits).unwrap().oracles;
            (family.to_string(), oracles.iter().map(|it| it.description.name.clone()).collect())
        });
        assert_eq!(described.collect::<BTreeMap<_, Vec<_>>>(), BUILT_INS.families);

        let selector = &BUILT_INS.selector;
        assert!(registry.find_built_in(selector).is_ok());
        assert!(registry.find(selector).is_err());
    }
}
