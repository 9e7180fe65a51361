//! Sentences that were written for a terminal, where backticks mark code.

/// The text in pieces, without the backticks. Each has a flag that says whether it is code.
/// Backticks inside double quotes stay, since they are part of the evidence that is quoted.
pub(super) fn code_spans(text: &str) -> Vec<(bool, &str)> {
    let spans = regex::regex!(r#""(?:[^"\\\n]|\\.)*"|``+|`([^`\n]+)`"#).captures_iter(text);
    let (mut pieces, mut done) = (Vec::new(), 0);
    for code in spans.filter_map(|it| it.get(1)) {
        pieces.extend([(false, &text[done..code.start() - 1]), (true, code.as_str())]);
        done = code.end() + 1;
    }
    pieces.push((false, &text[done..]));
    pieces
}
