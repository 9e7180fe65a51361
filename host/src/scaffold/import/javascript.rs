//! Translates a JavaScript regex for the `regex` crate, in which more characters are special.

use super::checks::{unusable, usable};

/// In JavaScript, `^` and `$` match only at the ends of the whole text unless the `m` flag is set.
/// An error says why the regex cannot be translated.
pub fn translate(source: &str, flags: &str) -> Result<String, String> {
    if let Some(flag) = flags.chars().find(|flag| "yv".contains(*flag)) {
        return Err(format!("there is no `{flag}` flag"));
    }
    let body = Parser { rest: source, unicode: flags.contains('u') }.pattern()?;
    let on: String = flags.chars().filter(|flag| "ims".contains(*flag)).collect();
    let off = if !on.contains('m') && body.contains(['^', '$']) { "-m" } else { "" };
    let pattern =
        if on.is_empty() && off.is_empty() { body } else { format!("(?{on}{off}){body}") };
    usable(pattern)
}

enum Atom {
    Character(char),
    /// Such as `\d`, which both syntaxes spell alike.
    Verbatim(String),
}

impl Atom {
    fn into_pattern(self) -> String {
        match self {
            Self::Character(c) if c.is_control() => c.escape_default().to_string(),
            Self::Character(c) => regex::escape(c.encode_utf8(&mut [0; 4])),
            Self::Verbatim(text) => text,
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    unicode: bool,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    /// Consumes the text up to and including the next `}`, if `accept` returns true for it.
    fn braced(&mut self, accept: impl Fn(&str) -> bool) -> Option<&'a str> {
        let (inside, rest) = self.rest.split_once('}').filter(|(inside, _)| accept(inside))?;
        self.rest = rest;
        Some(inside)
    }

    fn pattern(mut self) -> Result<String, String> {
        let is_count = |text: &str| {
            let (least, most) = text.split_once(',').unwrap_or((text, ""));
            !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
        };
        let mut pattern = String::new();
        while let Some(c) = self.next() {
            pattern += &match c {
                '\\' => self.escape(false)?.into_pattern(),
                '[' => self.class()?,
                '{' => self.braced(is_count).map_or(r"\{".into(), |count| format!("{{{count}}}")),
                '}' | ']' => Atom::Character(c).into_pattern(),
                _ => c.into(),
            };
        }
        Ok(pattern)
    }

    fn class(&mut self) -> Result<String, String> {
        let negated = self.eat("^");
        let mut members = String::new();
        while !self.eat("]") {
            let first = self.member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                members += &first.into_pattern();
                continue;
            }
            let last = self.member()?;
            let is_range = matches!((&first, &last), (Atom::Character(_), Atom::Character(_)));
            let dash = if is_range { "-" } else { r"\-" };
            members += &[first.into_pattern(), last.into_pattern()].join(dash);
        }
        // `[]` matches nothing, and `[^]` anything.
        let (negated, members) =
            if members.is_empty() { (!negated, r"\s\S") } else { (negated, &*members) };
        Ok(format!("[{}{members}]", if negated { "^" } else { "" }))
    }

    fn member(&mut self) -> Result<Atom, String> {
        match self.next().ok_or_else(|| unusable("a `[` is never closed"))? {
            '\\' => self.escape(true),
            c => Ok(Atom::Character(c)),
        }
    }

    fn escape(&mut self, in_class: bool) -> Result<Atom, String> {
        let c = self.next().ok_or_else(|| unusable("it ends with a backslash"))?;
        let code = match c {
            'b' if in_class => 8,
            'B' if in_class => c.into(),
            'b' | 'B' | 'd' | 'D' | 's' | 'S' | 'w' | 'W' => {
                return Ok(Atom::Verbatim(format!("\\{c}")));
            }
            'p' | 'P' if self.unicode => {
                let name = self.braced(|name| name.starts_with('{')).unwrap_or_default();
                return Ok(Atom::Verbatim(format!("\\{c}{name}}}")));
            }
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => 0,
            '0'..='9' => return Err(unusable("there are no back-references or octal escapes")),
            'k' if self.rest.starts_with('<') => {
                return Err(unusable("there are no back-references"));
            }
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' => {
                let letter = self.next().filter(char::is_ascii_alphabetic);
                u32::from(letter.ok_or_else(|| unusable("`\\c` takes a letter"))?) % 32
            }
            'x' => self.hexadecimal(2).unwrap_or(c.into()),
            'u' => self.code_point().unwrap_or(c.into()),
            _ => c.into(),
        };
        char::from_u32(code)
            .map(Atom::Character)
            .ok_or_else(|| unusable("it holds half a character"))
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        let code = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
        self.rest = rest;
        Some(code)
    }

    fn code_point(&mut self) -> Option<u32> {
        if self.unicode && self.eat("{") {
            return u32::from_str_radix(self.braced(|_| true)?, 16).ok();
        }
        let high = self.hexadecimal(4)?;
        if (0xd800..0xdc00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xdc00..0xe000) = self.hexadecimal(4)
        {
            return Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
        }
        Some(high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regex_means_what_it_meant_in_javascript() {
        let rows = [
            (r"\<b\>", "<b>", "b"),
            ("{a}", "{a}", "a"),
            ("a{,2}b{2}", "a{,2}bb", "abb"),
            ("a{1, 2}", "a{1, 2}", "aa"),
            ("[[]x]", "[x]", "x"),
            ("[a&&b~~]", "&", "c"),
            (r"[\d-x]", "-", "a"),
            ("[+--]", ",", "a"),
            (r"\[^]|a[^]b", "a\nb", "ab"),
            ("a[]|b", "b", "a"),
            (r"\A\e\/", "Ae/", "e/"),
            (r"\ud83d\ude00\x41\cJ[\b]", "😀A\n\u{8}", "😀"),
        ];
        for (source, hit, miss) in rows {
            let regex = regex::Regex::new(&translate(source, "").unwrap()).unwrap();
            assert!(regex.is_match(hit) && !regex.is_match(miss), "{source} became {regex}");
        }
    }

    #[test]
    fn anchors_keep_their_meaning_and_what_has_no_equivalent_is_refused() {
        assert_eq!(translate("^a$", "gi").unwrap(), "(?i-m)^a$");
        assert_eq!(translate("^a$", "m").unwrap(), "(?m)^a$");
        for (source, flags) in
            [("a(?=b)", ""), (r"(a)\1", ""), ("[a", ""), (r"\ud83d", ""), ("a", "y")]
        {
            assert!(translate(source, flags).is_err(), "{source}");
        }
    }
}
