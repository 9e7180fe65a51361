//! Parses text into a `Script`. Depth, stack and work are bounded, so untrusted text is safe.

use std::ops::Range;
use std::thread;

use shuck_ast::{self as ast, BinaryOp, BuiltinCommand, CompoundCommand, Span, Stmt, Word};
use shuck_parser::parser::Parser;

use super::syntax::{
    Command, List, Part, Pipeline, Redirect, ShellScript, Stage, StageKind, each_stage,
};
use super::words::{self, Substitutions};

/// The deepest nesting of `bash -c` that is parsed.
const MAX_NESTED_SHELLS: usize = 8;
const FEW_EXPANSIONS: usize = 100;
const USUAL_STACK: usize = 2 << 20;
const STACK_PER_EXPANSION: usize = 2 << 10;

/// The simple commands of a script in the order in which they start; none if it is not shell.
pub fn commands(source: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    each_stage(&parse(source).unwrap_or_default(), &mut |stage| {
        commands.extend(stage.kind.try_as_simple_ref().filter(|it| !it.words.is_empty()).cloned());
    });
    commands
}

/// None if it is not shell, or is nested too deeply.
pub fn parse(source: &str) -> Option<ShellScript> {
    let read = || Reader { source, shells: 0 }.read();
    // The parser keeps within a thread's usual stack, except that inside arithmetic it recurses
    // once for each nested expansion.
    let expansions = source.matches(['$', '(']).count();
    if expansions <= FEW_EXPANSIONS {
        return read();
    }
    let large_stack =
        thread::Builder::new().stack_size(USUAL_STACK + expansions * STACK_PER_EXPANSION);
    thread::scope(|scope| large_stack.spawn_scoped(scope, read).ok()?.join().ok()?)
}

struct Reader<'a> {
    source: &'a str,
    shells: usize,
}

impl Reader<'_> {
    fn read(&self) -> Option<ShellScript> {
        let parsed = Parser::new(self.source).parse();
        parsed.is_ok().then(|| self.script(&parsed.file.body.stmts))
    }

    fn script(&self, statements: &[Stmt]) -> ShellScript {
        let list = |statement: &Stmt| {
            let pipelines = operands(statement, [BinaryOp::And, BinaryOp::Or]);
            List {
                pipelines: pipelines.map(|(it, then)| self.pipeline(it, then)).collect(),
                is_background: matches!(
                    statement.terminator,
                    Some(ast::StmtTerminator::Background(_))
                ),
            }
        };
        statements.iter().map(list).collect()
    }

    fn pipeline(&self, statement: &Stmt, then: Option<BinaryOp>) -> Pipeline {
        let stages = operands(statement, [BinaryOp::Pipe, BinaryOp::PipeAll]).enumerate();
        Pipeline {
            stages: stages.map(|(index, (stage, _))| self.stage(stage, index > 0)).collect(),
            is_negated: statement.negated,
            then,
        }
    }

    fn stage(&self, statement: &Stmt, is_piped_to: bool) -> Stage {
        let redirects = statement.redirects.iter().map(|it| self.redirect(it)).collect();
        let input = statement.redirects.iter().rev().find_map(|it| self.input(it));
        let mut command = Command { redirects, is_piped_to, input, ..Command::default() };
        let mut expanded = Vec::new();
        let (kind, span) = match &statement.command {
            ast::Command::Simple(simple) => {
                let has_name = !simple.name.span.slice(self.source).is_empty();
                let own: Vec<_> =
                    has_name.then_some(&simple.name).into_iter().chain(&simple.args).collect();
                command.words = own.iter().map(|word| self.text(word)).collect();
                if let Some(word) = command.script_index().map(|index| own[index]) {
                    command.inner = self.inner(word).unwrap_or_default();
                    command.inner_span = bytes(word.span);
                }
                // The parser's span includes the token that follows the command.
                let assigned = simple.assignments.iter().map(|it| it.span);
                let last = assigned.chain(own.iter().map(|word| word.span)).next_back();
                let span =
                    last.map_or(simple.span, |it| Span::from_positions(simple.span.start, it.end));
                expanded.extend(simple.assignments.iter().flat_map(words::assignment_words));
                expanded.extend(own);
                (StageKind::Simple(command), span)
            }
            ast::Command::Builtin(builtin) => {
                let (name, operand, span) = match builtin {
                    BuiltinCommand::Break(it) => ("break", &it.depth, it.span),
                    BuiltinCommand::Continue(it) => ("continue", &it.depth, it.span),
                    BuiltinCommand::Return(it) => ("return", &it.code, it.span),
                    BuiltinCommand::Exit(it) => ("exit", &it.code, it.span),
                };
                command.words.push(name.into());
                command.words.extend(operand.iter().map(|word| self.text(word)));
                expanded.extend(operand);
                (StageKind::Simple(command), span)
            }
            ast::Command::Decl(declaration) => {
                command.words.push(declaration.variant.to_string());
                for operand in &declaration.operands {
                    command.words.push(self.declared(operand, &mut expanded));
                }
                (StageKind::Simple(command), declaration.span)
            }
            ast::Command::Compound(CompoundCommand::Conditional(test)) => {
                expanded = words::condition_words(&test.expression);
                command.words.push("[[".into());
                command.words.extend(expanded.iter().map(|word| self.text(word)));
                (StageKind::Simple(command), test.left_bracket_span.merge(test.right_bracket_span))
            }
            ast::Command::Compound(compound) => {
                (StageKind::Compound(self.parts(compound, &mut expanded)), statement.span)
            }
            ast::Command::Function(function) => {
                let name = function.header.static_names().next().map(ToString::to_string);
                let body = self.script(std::slice::from_ref(&*function.body));
                (StageKind::Function(name.unwrap_or_default(), body), function.span)
            }
            // `operands` has already split binary commands, and only zsh has anonymous functions.
            ast::Command::Binary(_) | ast::Command::AnonymousFunction(_) => {
                (StageKind::Compound(Vec::new()), statement.span)
            }
        };
        expanded.extend(statement.redirects.iter().filter_map(ast::Redirect::word_target));
        let documents = statement.redirects.iter().filter_map(ast::Redirect::heredoc);
        let in_documents =
            documents.flat_map(|it| &it.body.parts).filter_map(|part| match &part.kind {
                ast::HeredocBodyPart::CommandSubstitution { body, .. } => Some(body),
                _ => None,
            });
        let substitutions =
            expanded.into_iter().flat_map(words::substitutions_in).chain(in_documents);
        let (span, redirected) = (bytes(span), statement.redirects.iter());
        let end = redirected.map(|it| it.span.end.offset()).fold(span.end, usize::max);
        Stage {
            substitutions: substitutions.map(|body| self.script(&body.stmts)).collect(),
            kind,
            span: span.start..end,
        }
    }

    fn parts<'w>(
        &self,
        compound: &'w CompoundCommand,
        expanded: &mut Vec<&'w Word>,
    ) -> Vec<(Part, ShellScript)> {
        use Part::{Body, Condition, Group, LoopBody, Operand, Subshell};
        let part = |part, body: &ast::StmtSeq| (part, self.script(&body.stmts));
        let operand = |statement| (Operand, self.script(std::slice::from_ref(statement)));
        match compound {
            CompoundCommand::If(it) => {
                let mut parts = vec![part(Condition, &it.condition), part(Body, &it.then_branch)];
                for (condition, body) in &it.elif_branches {
                    parts.extend([part(Condition, condition), part(Body, body)]);
                }
                parts.extend(it.else_branch.iter().map(|body| part(Body, body)));
                parts
            }
            CompoundCommand::Case(it) => {
                expanded.push(&it.word);
                it.cases.iter().map(|case| part(Body, &case.body)).collect()
            }
            CompoundCommand::For(it) => {
                expanded.extend(it.words.iter().flatten());
                vec![part(LoopBody, &it.body)]
            }
            CompoundCommand::ArithmeticFor(it) => vec![part(LoopBody, &it.body)],
            CompoundCommand::Select(it) => vec![part(LoopBody, &it.body)],
            CompoundCommand::While(it) => {
                vec![part(Condition, &it.condition), part(LoopBody, &it.body)]
            }
            CompoundCommand::Until(it) => {
                vec![part(Condition, &it.condition), part(LoopBody, &it.body)]
            }
            CompoundCommand::Subshell(body) => vec![part(Subshell, body)],
            CompoundCommand::BraceGroup(body) => vec![part(Group, body)],
            CompoundCommand::Time(it) => it.command.as_deref().map(operand).into_iter().collect(),
            CompoundCommand::Coproc(it) => vec![operand(&it.body)],
            _ => Vec::new(),
        }
    }

    /// A word of `export`, `local` or the like.
    fn declared<'w>(&self, operand: &'w ast::DeclOperand, expanded: &mut Vec<&'w Word>) -> String {
        match operand {
            ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                expanded.push(word);
                self.text(word)
            }
            ast::DeclOperand::Name(variable) => variable.name.to_string(),
            ast::DeclOperand::Assignment(assignment) => {
                let values = words::assignment_words(assignment);
                let texts: Vec<_> = values.iter().map(|word| self.text(word)).collect();
                expanded.extend(values);
                format!("{}={}", assignment.target.name, texts.join(" "))
            }
        }
    }

    fn redirect(&self, redirect: &ast::Redirect) -> Redirect {
        use ast::RedirectKind::{
            Append, Clobber, HereDoc, HereDocStrip, HereString, Input, Output, OutputBoth,
        };
        let path = || redirect.word_target().map(|word| self.text(word)).unwrap_or_default();
        match (&redirect.kind, redirect.fd) {
            (Input, None | Some(0)) => Redirect::From(path()),
            (Output | Clobber | Append | OutputBoth, None | Some(1)) => Redirect::To(path()),
            (Output | Clobber | Append, _) => Redirect::OtherTo(path()),
            (HereDoc | HereDocStrip | HereString, _) => Redirect::HereDocument,
            _ => Redirect::Other,
        }
    }

    fn input(&self, redirect: &ast::Redirect) -> Option<String> {
        match redirect.kind {
            ast::RedirectKind::HereString => redirect.word_target().map(|word| self.text(word)),
            _ => redirect.heredoc().map(|it| it.body.render(self.source)),
        }
    }

    fn text(&self, word: &Word) -> String {
        words::unquoted(word, self.source, Substitutions::AsWritten)
    }

    fn inner(&self, word: &Word) -> Option<ShellScript> {
        let source = &words::unquoted(word, self.source, Substitutions::Hidden);
        (self.shells < MAX_NESTED_SHELLS)
            .then(|| Reader { source, shells: self.shells + 1 }.read())?
    }
}

/// The operands of a chain of these operators, each with the operator that follows it.
fn operands(
    mut statement: &Stmt,
    operators: [BinaryOp; 2],
) -> impl Iterator<Item = (&Stmt, Option<BinaryOp>)> {
    let (mut found, mut then) = (Vec::new(), None);
    while let ast::Command::Binary(binary) = &statement.command
        && operators.contains(&binary.op)
    {
        found.push((&*binary.right, then.replace(binary.op)));
        statement = &binary.left;
    }
    found.push((statement, then));
    found.into_iter().rev()
}

fn bytes(span: Span) -> Range<usize> {
    span.start.offset()..span.end.offset()
}
