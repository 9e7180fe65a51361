//! Tells the commands that the agent wrote from the programs that those start.

use super::words::Words;
use super::written::{WrittenFile, WrittenFiles};
use crate::documents::Process;
use crate::shell::{Command, command_sequence, programs};

/// What the agent wrote for one program to act on.
#[derive(Default)]
pub struct Source {
    words: Words,
    /// Commands whose name is known only once the shell has expanded it.
    expanded: Vec<Command>,
    /// A shell runs whatever it is fed.
    is_any: bool,
}

impl Source {
    pub fn of_script(script: &str, files: &WrittenFiles) -> Self {
        let mut source = Self::default();
        source.add_script(script);
        source.with_files(files)
    }

    pub fn of_file(file: &WrittenFile) -> Self {
        Self { words: file.words.clone(), ..Self::default() }
    }

    /// Only for asking which files a text names.
    pub fn of_names(text: &str, files: &WrittenFiles) -> Self {
        Self { words: Words::from_iter([text]), ..Self::default() }.with_files(files)
    }

    /// `call` is the text of the call, which is where the program's input may come from.
    pub fn of_program(process: &Process, call: &str, files: &WrittenFiles) -> Self {
        let command = Command::of_words(&process.args);
        let is_any = command.runs_its_input();
        let mut source = Self { is_any, ..Self::default() };
        source.words = command.arguments().iter().collect();
        if let Some(script) = command.script() {
            source.add_script(script);
        }
        let has_operand = command.arguments().iter().any(|word| !word.starts_with('-'));
        if !has_operand || command.arguments().iter().any(|word| word == "-") {
            source.words.add(&piped_text(call, &command));
        }
        // A script that the agent wrote may be the program itself.
        let own_name = Words::from_iter(command.program());
        files.named_in(&own_name).for_each(|file| source.words.extend(&file.words));
        source.with_files(files)
    }

    fn add_script(&mut self, script: &str) {
        self.words.add(script);
        for command in command_sequence(script).into_iter().flatten().map(|it| it.command) {
            self.words.add(&command.words.join(" "));
            if programs::is_expanded(command.program().unwrap_or_default()) {
                self.expanded.push(command);
            }
        }
    }

    fn with_files(mut self, files: &WrittenFiles) -> Self {
        let named = self.words.clone();
        files.named_in(&named).for_each(|file| self.words.extend(&file.words));
        self
    }

    pub fn names_file(&self, name: &str) -> bool {
        self.words.has(name)
    }

    /// Whether it asks for a program that `owner`, whose source this is, started by itself.
    pub fn names_child(&self, child: &Command, owner: &Command) -> bool {
        let name = child.program().unwrap_or_default();
        let is_expansion = |written| super::matching::arguments_fit(written, child);
        // Git runs itself for parts of its work, and its name may be in a commit's message.
        let is_helper = owner.program() == Some(name) && owner.script().is_none();
        self.is_any
            || self.words.has(name) && !is_helper
            || self.words.has(super::matching::replaced_program(name).unwrap_or_default())
            || self.expanded.iter().any(is_expansion)
            || self.names_descendant(child)
    }

    /// Other programs came between, so a name alone may be a coincidence.
    pub fn names_descendant(&self, command: &Command) -> bool {
        self.words.has_command(command)
    }
}

/// The text in a call that goes to this program's input.
fn piped_text(call: &str, program: &Command) -> String {
    let commands = command_sequence(call).unwrap_or_default();
    let mut own = commands.iter().filter(|it| it.command.program() == program.program());
    let is_fed =
        own.any(|it| it.command.is_piped_to || it.command.input.is_some() || it.pipeline.is_some());
    if is_fed { call.into() } else { String::new() }
}
