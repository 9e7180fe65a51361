//! A word's text without its quotes, and the scripts that expanding it runs.

use shuck_ast::{
    ArrayElem, Assignment, AssignmentValue, BourneParameterExpansion, ConditionalExpr, PatternPart,
    StmtSeq, Word, WordPart, WordPartNode,
};

/// How a `$(...)` appears in a word's text.
#[derive(Clone, Copy, PartialEq)]
pub enum Substitutions {
    AsWritten,
    /// As a placeholder. Use this for text that is parsed again, which would otherwise find each
    /// substitution twice at every level.
    Hidden,
}

pub fn unquoted(word: &Word, source: &str, substitutions: Substitutions) -> String {
    let mut text = String::new();
    for outer in &word.parts {
        let (parts, is_quoted) = match &outer.kind {
            WordPart::DoubleQuoted { parts, .. } => (parts.as_slice(), true),
            _ => (std::slice::from_ref(outer), false),
        };
        for part in parts {
            match &part.kind {
                WordPart::Literal(literal) => {
                    push_unescaped(&mut text, literal.syntax_str(source, part.span), is_quoted);
                }
                WordPart::SingleQuoted { value, .. } => text.push_str(value.slice(source)),
                _ if substitutions == Substitutions::Hidden
                    && !substitutions_in_part(part).is_empty() =>
                {
                    text.push_str("${_}");
                }
                _ => text.push_str(part.span.slice(source)),
            }
        }
    }
    text
}

fn push_unescaped(text: &mut String, written: &str, is_quoted: bool) {
    let mut characters = written.chars().peekable();
    while let Some(character) = characters.next() {
        let is_special = |next: &char| !is_quoted || "$`\"\\\n".contains(*next);
        match characters.next_if(|next| character == '\\' && is_special(next)) {
            Some('\n') => {}
            escaped => text.push(escaped.unwrap_or(character)),
        }
    }
}

pub fn substitutions_in(word: &Word) -> Vec<&StmtSeq> {
    word.parts.iter().flat_map(substitutions_in_part).collect()
}

fn substitutions_in_part(part: &WordPartNode) -> Vec<&StmtSeq> {
    let operand = match &part.kind {
        WordPart::CommandSubstitution { body, .. } | WordPart::ProcessSubstitution { body, .. } => {
            return vec![body];
        }
        WordPart::DoubleQuoted { parts, .. } => {
            return parts.iter().flat_map(substitutions_in_part).collect();
        }
        WordPart::ArithmeticExpansion { expression_word_ast, .. } => Some(&**expression_word_ast),
        WordPart::ParameterExpansion { operand_word_ast, .. } => operand_word_ast.as_deref(),
        WordPart::Parameter(parameter) => {
            parameter.bourne().and_then(BourneParameterExpansion::operand_word_ast)
        }
        _ => None,
    };
    operand.map(substitutions_in).unwrap_or_default()
}

pub fn assignment_words(assignment: &Assignment) -> Vec<&Word> {
    match &assignment.value {
        AssignmentValue::Scalar(word) => vec![word],
        AssignmentValue::Compound(array) => {
            array.elements.iter().map(ArrayElem::value).map(|value| &value.word).collect()
        }
    }
}

/// The operands of `[[ ... ]]`.
pub fn condition_words(condition: &ConditionalExpr) -> Vec<&Word> {
    let (mut words, mut left) = (Vec::new(), vec![condition]);
    while let Some(condition) = left.pop() {
        match condition {
            ConditionalExpr::Binary(binary) => left.extend([&*binary.right, &*binary.left]),
            ConditionalExpr::Unary(unary) => left.push(&unary.expr),
            ConditionalExpr::Parenthesized(group) => left.push(&group.expr),
            ConditionalExpr::Word(word) | ConditionalExpr::Regex(word) => words.push(word),
            ConditionalExpr::Pattern(pattern) => {
                words.extend(pattern.parts.iter().filter_map(|part| match &part.kind {
                    PatternPart::Word(word) => Some(word),
                    _ => None,
                }));
            }
            ConditionalExpr::VarRef(_) => {}
        }
    }
    words
}
