//! What needs a browser, a plugin's toolchain, or tools such as Node, jq and strace.

mod action;
mod ci_recipes;
pub mod examples;
mod plugin_languages;
#[cfg(target_os = "linux")]
mod power_cut;
mod report_page;
