//! Finds the files that the programs on `PATH` need in order to start.
//!
//! The parent of a `bin` folder is granted whole only when it is clearly a single installation.
//! Otherwise it may hold private files, such as `~/.cargo/credentials.toml` or `~/.local/share`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use redfirst_core::files::Scratch;

use super::grants::UserFolders;
use super::view::{Links, resolve};

/// Symlinks in these are not followed: they stay within the system's folders, and there are too
/// many to follow at each start.
const DISTRIBUTION_FOLDERS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// Files that mark an installation of conda, Homebrew, Go and Java.
const INSTALLATION_MARKERS: [&str; 4] = ["conda-meta", "Cellar", "go.env", "lib/jvm.cfg"];
/// What Codex's standalone installer puts next to the program or its `bin`. This includes `rg`.
const CODEX_PARTS: [&str; 4] =
    ["codex-package.json", "codex-path", "codex-resources", "codex-code-mode-host"];
/// Where `xcode-select` records its choice.
const XCODE_LINKS: [&str; 2] = ["/var/select/developer_dir", "/var/db/xcode_select_link"];
/// Version managers, by the name of their folder, and the variable by which their shims find it.
const MANAGERS: [(&str, &str); 8] = [
    ("pyenv", "PYENV_ROOT"),
    ("rbenv", "RBENV_ROOT"),
    ("nodenv", "NODENV_ROOT"),
    ("goenv", "GOENV_ROOT"),
    ("jenv", "JENV_ROOT"),
    ("asdf", "ASDF_DATA_DIR"),
    ("mise", "MISE_DATA_DIR"),
    ("volta", "VOLTA_HOME"),
];

#[derive(Clone, Debug, Default)]
pub struct Toolchains {
    /// The absolute entries of `PATH`, as written and without duplicates.
    pub search: Vec<PathBuf>,
    pub read: BTreeSet<PathBuf>,
    pub links: Links,
    pub env: BTreeMap<String, String>,
    /// Holds the copies of certificates for as long as programs may run.
    pub copies: Option<Arc<Scratch>>,
}

impl Toolchains {
    pub fn on(path: &OsStr, user: &UserFolders) -> Self {
        let mut search = Search { user, searched: BTreeSet::new(), found: Self::default() };
        for entry in std::env::split_paths(path) {
            if entry.is_absolute() && !search.found.search.contains(&entry) {
                if let Some(real) = search.grant(&entry) {
                    search.grant_nearby(&real);
                    search.grant_linked_programs(&real);
                }
                search.found.search.push(entry);
            }
        }
        search.grant_developer_tools();
        search.found
    }
}

/// The files that were installed along with a Codex program in this folder.
pub fn codex_companion_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let places = folder.ancestors().take(if folder.ends_with("bin") { 2 } else { 1 });
    places.flat_map(|place| CODEX_PARTS.map(|part| place.join(part))).filter(|part| part.exists())
}

/// The folder or file to expose so that the program at this real path can start.
pub fn installation_of(program: &Path) -> &Path {
    let bin = program.parent().filter(|folder| folder.ends_with("bin"));
    let environment = bin.and_then(Path::parent).filter(|it| it.join("pyvenv.cfg").exists());
    node_modules_above(program).or(environment).or(bin).unwrap_or(program)
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

fn node_modules_above(real: &Path) -> Option<&Path> {
    real.ancestors().filter(|folder| folder.ends_with("node_modules")).last()
}

struct Search<'a> {
    user: &'a UserFolders,
    searched: BTreeSet<PathBuf>,
    found: Toolchains,
}

impl Search<'_> {
    fn grant_linked_programs(&mut self, folder: &Path) {
        let is_distributions = DISTRIBUTION_FOLDERS.iter().any(|it| folder == Path::new(it));
        if is_distributions || !self.searched.insert(folder.into()) {
            return;
        }
        for program in fs::read_dir(folder).into_iter().flatten().flatten() {
            if program.file_type().is_ok_and(|kind| kind.is_symlink())
                && is_program(&program.path())
                && let Some(target) = self.grant(&program.path())
                && let Some(home) = target.parent().filter(|home| !self.searched.contains(*home))
            {
                self.grant_nearby(home);
            }
        }
    }

    /// Grants the nearby files that the programs in this folder load.
    fn grant_nearby(&mut self, folder: &Path) {
        if let Some(packages) = node_modules_above(folder) {
            self.grant(packages);
            return;
        }
        for part in codex_companion_files(folder) {
            self.grant(&part);
        }
        let is_for_programs = ["bin", "sbin", "shims"].iter().any(|name| folder.ends_with(name));
        let (true, Some(prefix)) = (is_for_programs, folder.parent()) else { return };
        if self.grant(folder).is_some() {
            // A virtual environment's interpreter is a link to another installation.
            self.grant_linked_programs(folder);
        }
        if folder.join("rustup").exists() {
            self.rustup(prefix);
        }
        if self.user.is_shared(prefix) {
            return;
        }
        let name = prefix.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let manager = MANAGERS.iter().find(|(manager, _)| name.trim_start_matches('.') == *manager);
        if let Some((_, variable)) = manager {
            self.grant_as(variable, prefix);
        } else if INSTALLATION_MARKERS.iter().any(|mark| prefix.join(mark).exists()) {
            self.grant(prefix);
        } else {
            let holds_users_data = |child: &str| name == ".local" && child == "share";
            for child in BESIDE_BIN.into_iter().filter(|child| !holds_users_data(child)) {
                self.grant(&prefix.join(child));
            }
        }
    }

    /// On macOS, `/usr/bin/git` and similar tools only start the program of the same name in the
    /// selected Xcode, which loads frameworks from anywhere in its bundle.
    fn grant_developer_tools(&mut self) {
        let chosen = std::env::var_os("DEVELOPER_DIR").map(PathBuf::from);
        let has_tools = |folder: &PathBuf| {
            ["usr/bin/git", "Contents/Developer"].iter().any(|mark| folder.join(mark).exists())
        };
        let chosen = chosen.filter(has_tools);
        if let Some(folder) = &chosen {
            self.grant_as("DEVELOPER_DIR", folder);
        }
        for folder in chosen.into_iter().chain(XCODE_LINKS.map(PathBuf::from)) {
            let Some(real) = self.grant(&folder) else { continue };
            if let Some(bundle) = real.ancestors().find(|it| it.extension() == Some("app".as_ref()))
            {
                self.grant(bundle);
            }
        }
    }

    fn rustup(&mut self, cargo_home: &Path) {
        let candidates = [
            std::env::var_os("RUSTUP_HOME").map(PathBuf::from),
            Some(cargo_home.with_file_name(".rustup")),
            self.user.home.as_ref().map(|home| home.join(".rustup")),
        ];
        if let Some(home) = candidates.iter().flatten().find(|it| it.join("toolchains").is_dir()) {
            self.grant_as("RUSTUP_HOME", home);
        }
    }

    fn grant_as(&mut self, variable: &str, folder: &Path) {
        if let Some(real) = self.grant(folder) {
            self.found.env.entry(variable.into()).or_insert_with(|| real.display().to_string());
        }
    }

    fn grant(&mut self, path: &Path) -> Option<PathBuf> {
        let mut links = Links::new();
        let real = resolve(path, &mut links)?;
        let named = links.iter().flat_map(|(link, target)| [link, target]);
        let is_text = named.chain([&real]).all(|path| path.to_str().is_some());
        let is_in_project = links.keys().any(|link| self.user.is_private(link));
        if !is_text || is_in_project || self.user.is_private(&real) || self.user.is_shared(&real) {
            return None;
        }
        self.found.links.extend(links);
        self.found.read.insert(real.clone());
        Some(real)
    }
}
