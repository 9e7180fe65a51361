//! Lends the folders in which a plan's programs run, with the sandbox that confines them.

use std::collections::HashMap;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use redfirst_agents::Provision;
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::documents::Trial;
use redfirst_core::evidence::{Blobs, Redactor, Tree};
use redfirst_core::files::Scratch;
use redfirst_core::model::parallel::alongside;
use redfirst_core::model::{Cancel, Hash, TrialError, Variant, fault};
use redfirst_core::suite::{Agent, AgentProfiles, Limits, Suite};
use redfirst_sandbox::confine::{Backend, Sandbox};
use redfirst_sandbox::limits::{Allowance, Meter, bytes_in};
use redfirst_sandbox::workspace::{Image, Listing, Scanner, Slot, Staged, StubLog, fixture_image};

use super::cache::Cache;
use super::preparation::prepared_image;
use super::scripts::guard_scripts;
use crate::plan::{Plan, Planned, is_on_path};

pub struct Workspaces<'a> {
    pub plan: &'a Plan,
    pub limits: &'a Limits,
    pub profiles: &'a AgentProfiles,
    pub cancel: Cancel,
    pub redactor: Arc<Redactor>,
    sandbox: Option<Arc<Sandbox>>,
    provisions: Vec<(&'a Agent, Provision)>,
    images: Cache<Image>,
    lists: Cache<(Hash, Arc<Tree>)>,
    staged: Cache<Image>,
    fixture_sizes: Cache<u64>,
    idle_slots: Mutex<Vec<Slot>>,
    /// Stored trials that ran in one folder take turns at its path.
    paths_in_use: Mutex<HashMap<PathBuf, Arc<Mutex<()>>>>,
}

/// Where one cell's programs run.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub workspaces: &'a Workspaces<'a>,
    pub planned: &'a Planned,
}

impl<'a> Workspaces<'a> {
    /// `cells` are those that start programs, and only for them is a sandbox asked for.
    /// The fixture of `first` is built meanwhile.
    pub fn new(
        suite: &'a Suite,
        plan: &'a Plan,
        cells: &[&'a Planned],
        first: Option<&Planned>,
        sandbox: impl Fn() -> Result<Arc<Sandbox>, Diagnostic>,
        cancel: Cancel,
    ) -> Result<Self, Diagnostic> {
        require_temp_folder(cells)?;
        let mut workspaces = Self {
            plan,
            limits: &suite.config.limits,
            profiles: &suite.config.profiles,
            cancel,
            redactor: Arc::default(),
            sandbox: None,
            provisions: Vec::new(),
            images: Cache::default(),
            lists: Cache::default(),
            staged: Cache::default(),
            fixture_sizes: Cache::default(),
            idle_slots: Mutex::default(),
            paths_in_use: Mutex::default(),
        };
        let Some(Planned { scenario, .. }) = cells.first() else { return Ok(workspaces) };
        if scenario.git && !is_on_path("git") {
            return Err(mistake!("git is not on PATH")
                .at(&scenario.place)
                .remedy("install it, or set `git: false`"));
        }
        let is_probed = AtomicBool::new(false);
        let sandbox = || (sandbox(), is_probed.store(true, Ordering::Relaxed)).0;
        let sandbox = match first.filter(|it| it.scenario.prepare.is_empty()) {
            Some(first) => alongside(|| drop(workspaces.get_ready(first, &is_probed)), sandbox),
            None => sandbox(),
        }?;
        workspaces.idle_slots.get_mut().retain(|slot| slot.owner == sandbox.owner());
        workspaces.sandbox = Some(sandbox);
        for agent in cells.iter().filter_map(|one| one.scenario.agent.as_ref()) {
            if workspaces.provisions.iter().all(|(known, _)| *known != agent) {
                workspaces.provisions.push((agent, Provision::of(agent, &suite.root)?));
            }
        }
        Ok(workspaces)
    }

    /// Makes the image and, if the sandbox is still awaited, a slot. The trial meets any failure again.
    fn get_ready(&self, first: &Planned, is_probed: &AtomicBool) -> Result<(), TrialError> {
        let image = self.image(first)?;
        if !is_probed.load(Ordering::Relaxed) {
            let mut slot = Slot::new(Scratch::new()?, None)?;
            slot.reset(&image)?;
            self.idle_slots.lock().push(slot);
        }
        Ok(())
    }

    /// Keeps these, and the agents' `secrets`, out of all that leaves a workspace.
    pub fn redact(&mut self, mut secrets: Vec<(String, String)>) -> Result<(), Diagnostic> {
        let declared = self.provisions.iter().flat_map(|(_, provision)| &provision.secrets);
        let unlisted: Vec<_> = declared.filter(|one| !secrets.contains(one)).cloned().collect();
        secrets.extend(unlisted);
        // The error would quote the values.
        self.redactor = Arc::new(Redactor::new(secrets).map_err(|_| {
            mistake!("a secret is too long to redact").remedy("pass it as a file, with `expose`")
        })?);
        Ok(())
    }

    pub fn of<'b>(&'b self, planned: &'b Planned) -> Site<'b> {
        Site { workspaces: self, planned }
    }

    pub fn sandbox(&self) -> Result<&Sandbox, TrialError> {
        self.sandbox.as_deref().ok_or_else(|| fault!(Harness, "no sandbox was planned"))
    }

    pub fn provision(&self, planned: &Planned) -> Option<&Provision> {
        let agent = planned.scenario.agent.as_ref()?;
        self.provisions.iter().find(|(known, _)| *known == agent).map(|(_, provision)| provision)
    }

    /// The `trial` document, as far as it is known beforehand.
    pub fn identity(&self, planned: &Planned, number: u32) -> Trial {
        let scenario = &planned.scenario;
        Trial {
            scenario: scenario.id.clone(),
            number,
            seed: planned.seed_of(number),
            date: self.plan.parameters.date.to_string(),
            agent: scenario.agent.as_ref().map(|agent| agent.name.clone()),
            ..Trial::default()
        }
    }

    pub fn image(&self, planned: &Planned) -> Result<Arc<Image>, TrialError> {
        let Planned { scenario: it, fixture, .. } = planned;
        // Scenarios that share a fixture share its listing, which lives as long as the plan.
        let listing = Arc::as_ptr(fixture).addr();
        let seen =
            (&it.prepare, &it.env, &it.agent, &it.allow_hosts, &it.stubs, planned.hashes.subject);
        let prepared = (!it.prepare.is_empty()).then_some(seen);
        let (key, date) = (
            Hash::of_json(&(listing, &it.files, &it.expand, it.git, it.origin, prepared)),
            self.plan.parameters.date,
        );
        self.images.get(key, || match prepared {
            Some(_) => prepared_image(self.of(planned)),
            None => Ok(fixture_image(fixture, it, date)?),
        })
    }

    /// The stored list of an image's files, and its blob.
    pub fn list(
        &self,
        planned: &Planned,
        image: &Image,
        blobs: &Blobs,
    ) -> Result<Arc<(Hash, Arc<Tree>)>, TrialError> {
        let ignore = &planned.scenario.ignore;
        self.lists.get(list_key(planned, image), || {
            let tree = Scanner::new(blobs, &self.redactor, self.limits, ignore, Arc::default())?
                .list(image)?;
            blobs.put_tree(tree)
        })
    }

    /// Whether `list` has been asked for already.
    pub fn is_listed(&self, planned: &Planned, image: &Image) -> bool {
        self.lists.has(list_key(planned, image))
    }

    pub fn subject(&self, planned: &Planned, slot: &Slot) -> Result<Staged, TrialError> {
        // `cover` tries hundreds of subjects, which would fill the disk if each were kept.
        let is_kept = !matches!(planned.cell.variant, Variant::WithoutRules(_));
        let key = is_kept.then_some(planned.hashes.subject);
        self.stage("subject", key, &planned.subject, |_| Ok(()), slot)
    }

    pub fn scenario_files(&self, slot: &Slot) -> Result<Staged, TrialError> {
        let listing = self.plan.sources.scenario_files()?;
        let amend = |files: &Dir| guard_scripts(files, &self.plan.cells);
        self.stage("scenarios", Some(Hash::of(b"scenarios")), listing, amend, slot)
    }

    fn stage(
        &self,
        name: &'static str,
        key: Option<Hash>,
        listing: &Listing,
        amend: impl FnOnce(&Dir) -> std::io::Result<()>,
        slot: &Slot,
    ) -> Result<Staged, TrialError> {
        let sandbox = self.sandbox()?;
        let make = || Staged::image(listing, amend, sandbox.owner());
        let image = match key {
            Some(key) => self.staged.get(key, make)?,
            None => Arc::new(make()?),
        };
        // Landlock lets a program change the modes, times and attributes of its user's files.
        let is_out_of_reach = sandbox.owner().is_some()
            || matches!(sandbox.backend(), Backend::Bubblewrap | Backend::Seatbelt);
        Ok(if is_out_of_reach {
            Staged::shared(image)
        } else {
            Staged::in_slot(slot, name, image)?
        })
    }

    /// A fixture is weighed when its first meter starts, before any program has touched it.
    pub fn meter(
        &self,
        planned: &Planned,
        slot: &Slot,
        folders: Vec<PathBuf>,
    ) -> Result<Meter, TrialError> {
        let Planned { scenario, hashes, .. } = planned;
        let key = Hash::of_json(&(
            hashes.fixture,
            &scenario.files,
            scenario.git,
            scenario.origin,
            slot.image_id(),
        ));
        let fixture_bytes =
            *self.fixture_sizes.get(key, || Ok::<_, TrialError>(bytes_in(&folders)))?;
        let allowance = Allowance {
            memory_bytes: self.limits.trial_memory_bytes,
            processes: self.limits.trial_processes,
            disk_bytes: self.limits.trial_disk_bytes,
        };
        Ok(Meter::start(allowance, folders, fixture_bytes))
    }

    /// Gives back the disk space that finished trials still hold.
    pub fn discard_idle_slots(&self) {
        self.idle_slots.lock().clear();
    }

    /// Lends a slot that holds the image. One that met trouble is not lent again.
    pub fn with_slot<T>(
        &self,
        image: &Image,
        work: impl FnOnce(&mut Slot) -> Result<T, TrialError>,
    ) -> Result<T, TrialError> {
        let slots = || self.idle_slots.lock();
        let used = slots().pop();
        let mut slot = match used.and_then(|mut slot| slot.reset(image).is_ok().then_some(slot)) {
            Some(slot) => slot,
            None => {
                let mut slot = Slot::new(Scratch::new()?, self.sandbox()?.owner())?;
                slot.reset(image)?;
                slot
            }
        };
        let result = work(&mut slot)?;
        slots().push(slot);
        Ok(result)
    }

    /// Lends an empty slot, at the path where a stored trial ran if this machine can offer it.
    pub fn with_slot_at<T>(
        &self,
        path: &Path,
        work: impl FnOnce(&mut Slot) -> Result<T, TrialError>,
    ) -> Result<T, TrialError> {
        self.idle_slots.lock().retain(|slot| slot.path() != path);
        let paths = || self.paths_in_use.lock();
        let turn = paths().entry(path.to_owned()).or_default().clone();
        let _ours = turn.lock();
        let folder = Scratch::at(path).map_or_else(Scratch::new, Ok)?;
        let mut slot = Slot::new(folder, self.sandbox()?.owner())?;
        work(&mut slot)
    }
}

/// Removing a fixture's copies takes about as long as making them.
impl Drop for Workspaces<'_> {
    fn drop(&mut self) {
        let (images, slots) =
            ([take(&mut self.images), take(&mut self.staged)], take(self.idle_slots.get_mut()));
        alongside(|| drop(images), || Slot::discard_all(slots));
    }
}

fn list_key(planned: &Planned, image: &Image) -> Hash {
    Hash::of_json(&(image.id, &planned.scenario.ignore))
}

/// For the scenarios that start programs. Unasked, it would look like a fault of the sandbox.
fn require_temp_folder(scenarios: &[&Planned]) -> Result<(), Diagnostic> {
    let usable = match scenarios.iter().any(|one| !one.scenario.stubs.is_empty()) {
        true => StubLog::require_usable_folder(),
        false if scenarios.is_empty() => Ok(()),
        false => Scratch::new().map(drop),
    };
    usable
        .map_err(|error| Diagnostic::new(error.to_string()).remedy("set TMPDIR to another folder"))
}
