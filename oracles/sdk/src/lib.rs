//! Write redfirst oracles in Rust: implement [`Oracle`] on the type of your arguments, and name
//! it in [`export_oracles!`].
//!
//! ```
//! use redfirst_oracle::testing::Memory;
//! use redfirst_oracle::{Evidence, Finding, Oracle, Result, export_oracles};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! #[serde(rename_all = "kebab-case")]
//! struct Brief {
//!     /// The most words that the reply may have.
//!     max_words: usize,
//! }
//!
//! impl Oracle for Brief {
//!     const NAME: &str = "brief";
//!     const SUMMARY: &str = "The reply is short.";
//!     const SHORTHAND: Option<&str> = Some("max-words");
//!
//!     fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
//!         let words = evidence.reply().split_whitespace().count();
//!         Ok(Finding::new(words <= self.max_words, format!("the reply has {words} words")))
//!     }
//! }
//!
//! export_oracles!(Brief);
//!
//! let evidence = Memory::new().turn(&["Far too many words."]);
//! assert!(!Brief { max_words: 3 }.check(&evidence).unwrap().passed);
//! ```

#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod component;
pub mod documents;
mod evidence;
mod finding;
mod oracle;
pub mod protocol;
mod schema;
#[cfg(feature = "select")]
pub mod select;
pub mod testing;

pub use evidence::{Entry, Evidence, FileKind};
pub use finding::{Finding, Result, Stop};
pub use oracle::{Export, Oracle};
pub use protocol::{Damage, Edit, Plan, Trait};
