//! What is kept of a string that is too long to keep: a hash, and about how many tokens it holds.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};

/// Starts the digest that replaces such a string. It is a Unicode noncharacter, so real text should
/// not contain it.
pub const OMITTED: &str = "\u{ffff}";
/// A common word is one token, and a longer one is several.
const LETTERS_PER_TOKEN: u64 = 8;
/// Chinese, Japanese and Korean need few spaces, and a token holds one or two of their characters.
const LETTERS_PER_IDEOGRAPH: u64 = 4;

/// It is fed the bytes between a JSON string's quotes, in pieces of any size.
#[derive(Default)]
pub struct TextDigest {
    hasher: DefaultHasher,
    tokens: u64,
    /// The length of the word in progress.
    letters: u64,
    after_symbol: bool,
    escape: Escape,
}

#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    None,
    Begun,
    /// Inside `\uXXXX`, with this many digits to come.
    Digits(u8),
}

impl TextDigest {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        for &byte in bytes {
            match (std::mem::take(&mut self.escape), byte) {
                (Escape::None, b'\\') => self.escape = Escape::Begun,
                (Escape::Begun, b'u') => self.escape = Escape::Digits(4),
                (Escape::Begun, b'n' | b'r' | b't') => self.count(b' '),
                (Escape::Digits(4), _) => {
                    self.add_letters(if byte < b'3' { 1 } else { LETTERS_PER_IDEOGRAPH });
                    self.escape = Escape::Digits(3);
                }
                (Escape::Digits(1), _) => {}
                (Escape::Digits(left), _) => self.escape = Escape::Digits(left - 1),
                _ => self.count(byte),
            }
        }
    }

    /// Counts words, and the punctuation that ends them. A tokenizer finds at least about as many
    /// tokens, since it seldom joins two words, whereas padding and indentation cost it little.
    fn count(&mut self, byte: u8) {
        match byte {
            // The later bytes of a UTF-8 character.
            0x80..0xc0 => {}
            // From U+3000 on.
            0xe3.. => self.add_letters(LETTERS_PER_IDEOGRAPH),
            _ if byte.is_ascii_alphanumeric() || !byte.is_ascii() => self.add_letters(1),
            _ => {
                let is_space = byte.is_ascii_whitespace();
                self.tokens += u64::from(is_space && self.after_symbol);
                (self.letters, self.after_symbol) = (0, !is_space);
            }
        }
    }

    fn add_letters(&mut self, count: u64) {
        let before = self.letters.div_ceil(LETTERS_PER_TOKEN);
        (self.letters, self.after_symbol) = (self.letters + count, false);
        self.tokens += self.letters.div_ceil(LETTERS_PER_TOKEN) - before;
    }
}

impl fmt::Display for TextDigest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{OMITTED}{}:{:x}", self.tokens, self.hasher.finish())
    }
}

/// A low estimate of the tokens in a string of a scanned object, whether it was kept or not.
pub fn min_tokens(text: &str) -> u64 {
    if let Some((tokens, _)) = text.strip_prefix(OMITTED).and_then(|it| it.split_once(':')) {
        return tokens.parse().unwrap_or(0);
    }
    let mut digest = TextDigest::default();
    text.bytes().for_each(|byte| digest.count(byte));
    digest.tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(json: &str, piece_size: usize) -> String {
        let mut digest = TextDigest::default();
        json.as_bytes().chunks(piece_size).for_each(|piece| digest.feed(piece));
        digest.to_string()
    }

    #[test]
    fn a_digest_counts_as_its_text_does_however_it_arrives() {
        for (json, tokens) in [
            ("Two words, then more.\\n", 6),
            ("a\\n\\n\\t        b ======================== c", 4),
            ("internationalisation", 3),
            ("привет \\u043c\\u0438\\u0440", 2),
            ("你好\\u4e16\\u754c", 2),
            ("say \\\"no\\\" now", 4),
        ] {
            let text: String = serde_json::from_str(&format!("\"{json}\"")).unwrap();
            assert_eq!([min_tokens(&text), min_tokens(&digest(json, 1))], [tokens; 2], "{json}");
            assert_eq!(digest(json, 1), digest(json, 100));
        }
        assert_ne!(digest("one", 1), digest("two", 1));
    }
}
