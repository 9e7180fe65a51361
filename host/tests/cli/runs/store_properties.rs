//! Seeded properties of snapshots and of the run log, on the host's own types.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use redfirst_core::evidence::{
    Blobs, CheckRecord, EntryKind, Ledger, LogLine, Redactor, Snapshot, TrialRecord, WORKSPACE,
};
use redfirst_core::files::Scratch;
use redfirst_core::model::{Cause, Cell, CheckOutcome, Hash, Outcome, Role, TrialId};
use redfirst_core::suite::Limits;
use redfirst_sandbox::workspace::{Image, Scanner, Slot};

use crate::support::{Project, seeded};

type Files = BTreeMap<String, (EntryKind, u32, Option<Hash>)>;

const PATHS: [&str; 7] = ["a", "b", "d", "d/a", "d/e", "d/e/a", "d.a"];

/// Many of these fail, as when a parent is a file, and then change nothing.
fn edit(root: &Path, (action, path, other): (u8, usize, usize)) -> std::io::Result<()> {
    let (path, target) = (root.join(PATHS[path]), root.join(PATHS[other]));
    match action {
        0 => fs::write(path, other.to_string()),
        1 => {
            let time = path.metadata()?.modified()?;
            fs::write(&path, other.to_string())?;
            fs::File::open(path)?.set_modified(time)
        }
        2 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(path)),
        3 => fs::create_dir_all(path),
        4 => fs::rename(path, target),
        5 => symlink(PATHS[other], path),
        6 => fs::hard_link(target, path),
        _ => fs::set_permissions(path, fs::Permissions::from_mode(0o700 + other as u32)),
    }
}

fn rehash(folder: &Path, name: &str, files: &mut Files) {
    let meta = folder.symlink_metadata().unwrap();
    let (kind, content) = match meta.file_type() {
        kind if kind.is_dir() => (EntryKind::Folder, None),
        kind if kind.is_file() => (EntryKind::File, Some(fs::read(folder).unwrap())),
        _ => (
            EntryKind::Symlink,
            Some(folder.read_link().unwrap().into_os_string().into_encoded_bytes()),
        ),
    };
    files.insert(
        name.into(),
        (kind, meta.permissions().mode() & 0o777, content.map(|bytes| Hash::of(&bytes))),
    );
    for entry in
        meta.is_dir().then(|| fs::read_dir(folder).unwrap()).into_iter().flatten().flatten()
    {
        rehash(&entry.path(), &format!("{name}/{}", entry.file_name().display()), files);
    }
}

fn on_disk(workspace: &Path) -> Files {
    let mut files = Files::new();
    rehash(workspace, WORKSPACE, &mut files);
    files
}

fn edits() -> impl Strategy<Value = Vec<(u8, usize, usize)>> {
    prop::collection::vec((0..8u8, 0..PATHS.len(), 0..PATHS.len()), 0..10)
}

fn log_line() -> impl Strategy<Value = LogLine> {
    let usd = || (0..400u32).prop_map(|cents| f64::from(cents) / 100.0);
    let trial = (1..4u32, usd(), any::<String>()).prop_map(|(number, charged_usd, text)| {
        let check = CheckRecord::new(
            &text,
            Role::Check,
            &Default::default(),
            CheckOutcome::Error,
            text.clone() + "\n",
        );
        LogLine::Trial(Box::new(TrialRecord {
            unmade: Vec::new(),
            id: trial_of("s".into(), number),
            outcome: Outcome::Error,
            cause: Some(Cause::Check),
            stopped: false,
            evidence: Some(Hash::of(text.as_bytes())),
            reason: Some(text),
            checks: vec![check],
            millis: 1,
            cost_usd: charged_usd,
            charged_usd,
            tokens: None,
            model: None,
            asked_model: None,
            key: None,
            traffic: None,
            version: None,
            billing: Default::default(),
            refused: Vec::new(),
        }))
    });
    let reserved = (1..4u32, usd())
        .prop_map(|(number, usd)| LogLine::Reserved { trial: trial_of("s".into(), number), usd });
    prop_oneof![
        trial,
        reserved,
        (usd(), any::<String>()).prop_map(|(usd, on)| LogLine::Spent { usd, on })
    ]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn snapshots_equal_a_full_rehash_and_a_reset_restores_the_fixture(
        fixture in edits(),
        trials in prop::collection::vec([edits(), edits()], 1..4),
    ) {
        let store = Project::bare().with("blobs/.keep", "");
        let (blobs, redactor, limits) = (Blobs::open(store.root()).unwrap(), Redactor::default(), Limits::default());
        let template = Scratch::new().unwrap();
        let workspace = template.path().join(WORKSPACE);
        fs::create_dir_all(workspace.join("d/e")).unwrap();
        [(0, 0, 0), (0, 3, 0), (0, 5, 0)].into_iter().chain(fixture).for_each(|one| drop(edit(&workspace, one)));
        let original = on_disk(&workspace);
        let image = Image::of(template).unwrap();
        let scanner = |base| Scanner::new(&blobs, &redactor, &limits, &[], base).unwrap();
        let base = Arc::new(scanner(Arc::default()).list(&image).unwrap());
        let mut slot = Slot::new(Scratch::new().unwrap(), None).unwrap();
        for turns in trials {
            slot.reset(&image).unwrap();
            prop_assert_eq!(&on_disk(&slot.workspace()), &original);
            let mut scanner = scanner(base.clone());
            for turn in turns {
                turn.into_iter().for_each(|one| drop(edit(&slot.workspace(), one)));
                let snapshot = Snapshot { base: base.clone(), delta: scanner.snapshot(&slot).unwrap() };
                let entries = snapshot.at_or_below("").into_iter();
                let seen: Files = entries.map(|(path, one)| (path.into(), (one.kind, one.mode, one.hash))).collect();
                prop_assert_eq!(seen, on_disk(&slot.workspace()));
            }
        }
    }

    #[test]
    fn a_log_cut_anywhere_reads_back_as_its_whole_lines(
        lines in prop::collection::vec(log_line(), 0..8),
        cut in any::<prop::sample::Index>(),
    ) {
        let written: String = lines.iter().map(|line| serde_json::to_string(line).unwrap() + "\n").collect();
        let kept = &written.as_bytes()[..cut.index(written.len() + 1)];
        let mut expected = Ledger::default();
        let whole_lines = kept.iter().filter(|byte| **byte == b'\n').count();
        lines.into_iter().take(whole_lines).for_each(|line| expected.add(line));
        let (ledger, length) = Ledger::read(kept, &[]).unwrap();
        prop_assert_eq!(ledger, expected);
        prop_assert_eq!(length as usize, kept.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    }
}

#[test]
fn a_trial_that_never_ended_is_charged_its_whole_share() {
    let mut ledger = Ledger::default();
    let reserve = |usd| LogLine::Reserved { trial: trial_of("s".into(), 1), usd };
    [reserve(2.0), reserve(1.0)].into_iter().for_each(|line| ledger.add(line));
    assert_eq!(ledger.spend_usd(), 3.0);
}

fn trial_of(scenario: String, number: u32) -> TrialId {
    Cell { scenario, ..Cell::default() }.trial(number)
}
