//! C text as it comes from the input, and text that must stay text in the output.

use std::fmt::Write;

pub(crate) use plainc_ir::types::c::is_identifier;
use plainc_ir::types::c::is_word_byte;

/// How far each level of statements is indented.
pub(crate) const INDENT: usize = 2;

/// An identifier in C text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word<'t> {
    pub(crate) text: &'t str,
    /// The text after it, without leading space.
    pub(crate) rest: &'t str,
    /// The parameters, if it is the name of a macro that has any.
    pub(crate) params: &'t str,
    /// Whether it follows `.`, `->` or `::`, and so is in a name space of its own.
    pub(crate) is_member: bool,
    /// Whether it follows `struct`, `union` or `enum`.
    pub(crate) is_tag: bool,
    /// Whether it follows a word, `*`, `}` or `,`, as the name in a declaration does.
    follows_type: bool,
    /// Whether it is an enumerator, or the name in `(*name)(`, which brackets do not hide.
    is_declared_within: bool,
    /// How many brackets are open around it.
    pub(crate) depth: u32,
    pub(crate) line: Line,
}

/// The kind of line that a word is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    Code,
    /// The word is the name in a `#define`.
    MacroName,
    Directive,
}

impl Word<'_> {
    pub(crate) fn is_called(&self) -> bool {
        self.rest.starts_with('(')
    }

    /// Whether the word stands where text at file scope puts a name that it declares.
    pub(crate) fn is_declared(&self) -> bool {
        match self.line {
            Line::Code if self.is_declared_within => self.depth == 1,
            Line::Code => {
                self.depth == 0
                    && self.follows_type
                    && self.rest.starts_with(['(', ';', '=', '[', ','])
            }
            Line::MacroName => true,
            Line::Directive => false,
        }
    }
}

/// The identifiers in `text`, outside comments, strings and `#include` lines.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let bytes = text.as_bytes();
    let (mut at, mut depth, mut line) = (0, 0u32, Line::Code);
    let (mut last, mut in_enum): (&[u8], _) = (b";", false);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while let Some(spaces) = bytes[at..].iter().position(|&byte| byte != b' ') {
                at += spaces;
                let (start, rest) = (at, &bytes[at..]);
                at += token_length(rest);
                let (token, previous) = (&bytes[start..at], last);
                if !token[0].is_ascii_whitespace() {
                    last = token;
                }
                match token {
                    [b'0'..=b'9', ..] => {}
                    [first, ..] if is_word_byte(*first) => {
                        let (rest, on) = (text[at..].trim_ascii_start(), line);
                        line = if on == Line::MacroName { Line::Directive } else { on };
                        let after = text[at..].strip_prefix('(').filter(|_| on == Line::MacroName);
                        let params = after.and_then(|it| it.split(')').next()).unwrap_or("");
                        let text = &text[start..at];
                        let is_member = matches!(previous, b"." | b"->" | b"::");
                        let follows_type = matches!(previous, b"*" | b"}" | b",")
                            || (is_word_byte(previous[0]) && previous != b"return");
                        let is_tag = matches!(previous, b"struct" | b"union" | b"enum");
                        in_enum |= text == "enum";
                        let is_declared_within = (in_enum && matches!(previous, b"{" | b","))
                            || (previous == b"*" && rest.starts_with(")("));
                        return Some(Word {
                            is_declared_within,
                            text,
                            rest,
                            params,
                            is_member,
                            is_tag,
                            follows_type,
                            depth,
                            line: on,
                        });
                    }
                    [b'#', ..] if line == Line::Code => {
                        let name = text[at..].trim_start_matches([' ', '\t']);
                        let length = match name.starts_with("include") {
                            true => name.find('\n').unwrap_or(name.len()),
                            false => name.bytes().take_while(|&byte| is_word_byte(byte)).count(),
                        };
                        line = if name.starts_with("define") {
                            Line::MacroName
                        } else {
                            Line::Directive
                        };
                        at = text.len() - name.len() + length;
                    }
                    b"\n" => line = Line::Code,
                    b";" | b"(" if in_enum && depth == 0 => {
                        (in_enum, depth) = (false, u32::from(token == b"("))
                    }
                    b"(" | b"[" | b"{" if line == Line::Code => depth += 1,
                    b")" | b"]" | b"}" if line == Line::Code => depth = depth.saturating_sub(1),
                    _ => {}
                }
            }
            None
        },
    )
}

/// The length of the token, comment or single byte that `bytes` starts with.
#[inline(always)]
fn token_length(bytes: &[u8]) -> usize {
    let or_all = |length: Option<usize>| length.unwrap_or(bytes.len());
    match bytes {
        [b'0'..=b'9', ..] => or_all(bytes.iter().position(|&it| !is_word_byte(it) && it != b'.')),
        [first, ..] if is_word_byte(*first) => {
            or_all(bytes.iter().position(|&it| !is_word_byte(it)))
        }
        [b'/', b'/', ..] => or_all(memchr::memchr(b'\n', bytes)),
        [b'/', b'*', inside @ ..] => {
            let end = memchr::memchr_iter(b'/', inside).find(|&at| inside[..at].ends_with(b"*"));
            or_all(end.map(|at| at + 3))
        }
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while bytes.get(at).is_some_and(|byte| byte != quote && *byte != b'\n') {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            bytes.len().min(at + 1)
        }
        [b'-', b'>', ..] | [b':', b':', ..] | [b'\\', b'\n', ..] => 2,
        _ => 1,
    }
}

fn tokens(text: &str) -> impl Iterator<Item = &[u8]> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        let token;
        (token, rest) = rest.split_at_checked(token_length(rest))?;
        Some(token)
    })
}

/// The tokens of `text` that are outside every bracket, with the outermost brackets themselves.
fn outer_tokens(text: &str) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0usize;
    tokens(text).filter(move |token| {
        depth = depth.saturating_sub(usize::from(matches!(token, [b')' | b']' | b'}'])));
        let is_outer = depth == 0;
        depth += usize::from(matches!(token, [b'(' | b'[' | b'{']));
        is_outer
    })
}

/// How many more brackets `text` opens than it closes.
pub(crate) fn open_brackets(text: &str) -> isize {
    let change = |token: &[u8]| match token {
        b"{" | b"(" | b"[" => 1,
        b"}" | b")" | b"]" => -1,
        _ => 0,
    };
    tokens(text).map(change).sum()
}

/// The directives in `text`, each from its name on.
pub(crate) fn directives(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'#', text.as_bytes()).filter_map(|at| {
        let before = text[..at].trim_end_matches(|it: char| it.is_whitespace() && it != '\n');
        let line = || text[at + 1..].lines().next().unwrap_or_default().trim_start();
        (before.is_empty() || before.ends_with('\n')).then(line)
    })
}

/// How many more `#if`s `text` opens than it closes.
pub(crate) fn open_conditions(text: &str) -> isize {
    let change =
        |name: &str| isize::from(name.starts_with("if")) - isize::from(name.starts_with("endif"));
    directives(text).map(change).sum()
}

/// The headers that `text` includes.
pub(crate) fn included(text: &str) -> impl Iterator<Item = &str> {
    let paths = directives(text).filter_map(|directive| directive.strip_prefix("include"));
    paths.map(|path| path.split(['<', '>', '"']).nth(1).unwrap_or(path))
}

/// Whether `text` has a brace outside its strings, as a compound literal does.
pub(crate) fn has_brace(text: &str) -> bool {
    tokens(text).any(|token| token == b"{")
}

/// Whether `text` binds as tightly as a name does, so that it needs no parentheses as an operand.
pub(crate) fn is_primary(text: &str) -> bool {
    let mut tokens = outer_tokens(text);
    match text.starts_with('(') {
        true => tokens.count() == 2,
        false => tokens.all(|token| is_word_byte(token[0]) || is_postfix(token)),
    }
}

fn is_postfix(token: &[u8]) -> bool {
    matches!(token, [b'"' | b'\'' | b'(' | b')' | b'[' | b']' | b'.', ..] | b"->" | b"::")
}

/// Whether a name in `text` is qualified with `::`.
pub(crate) fn has_scope_operator(text: &str) -> bool {
    text.starts_with("::")
        || (text.contains(':') && words(text).any(|word| word.rest.starts_with("::")))
}

/// The directive that includes `path`, without its line feed.
pub(crate) fn include_line(path: &str, is_standard: bool) -> String {
    // A header's name has no escapes, but a spliced line is read after trigraphs are.
    let path = path.replace("??", "?\\\n?").replace("??", "?\\\n?");
    if is_standard { format!("#include <{path}>") } else { format!("#include \"{path}\"") }
}

/// The error for a `construct` that only C++ has.
pub(crate) fn needs_cpp(construct: &str) -> String {
    format!("{construct} is C++ and has no spelling in C; pass --lang c++")
}

/// Appends `text` as a comment on lines of its own, each after `indent` spaces.
pub(crate) fn comment(out: &mut String, indent: usize, text: &str) {
    let mut opening = "/*";
    for line in text.trim_end().split('\n') {
        if opening != "/*" {
            out.push('\n');
        }
        let _ = write!(out, "{:indent$}{opening}", "");
        opening = " *";
        let mut previous = ' ';
        for (at, character) in line.trim_end().trim_end_matches('\\').chars().enumerate() {
            if at == 0 || matches!((previous, character), ('*', '/') | ('/', '*') | ('?', '?')) {
                out.push(' ');
            }
            let is_plain = character.is_ascii_graphic() || character.is_alphanumeric();
            previous = if is_plain { character } else { ' ' };
            out.push(previous);
        }
    }
    out.push_str(" */\n");
}

/// Appends `count` spaces.
pub(crate) fn spaces(out: &mut String, count: usize) {
    const SPACES: &str = "                                ";
    (0..count / SPACES.len()).for_each(|_| out.push_str(SPACES));
    out.push_str(&SPACES[..count % SPACES.len()]);
}

/// A hash of `text` that is the same on every machine and in every release (FNV-1a).
pub(crate) fn digest(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_only_in_code() {
        let text =
            "#include <a.h>\n#define B(c) 1e5f\nint d(e) { /* f */ g->h(\"i\\\"j\", 'k'); } // l";
        let listed = |keep: fn(&Word) -> bool| {
            words(text).filter(keep).map(|word| word.text).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(listed(|_| true), "B c int d e g h");
        assert_eq!(listed(|word| word.is_declared()), "B d");
        assert_eq!(listed(|word| word.is_member), "h");
    }

    #[test]
    fn operators_make_text_need_parentheses() {
        for text in ["a", "f(a + b)->c[1]", "(a + b)", "\"a + b\"", "1.5f"] {
            assert!(is_primary(text), "{text}");
        }
        for text in ["a + b", "-1", "(int)a", "(a) + (b)", "*p"] {
            assert!(!is_primary(text), "{text}");
        }
    }

    #[test]
    fn text_stays_text() {
        let mut out = String::new();
        comment(&mut out, 0, "a */ b /*\\\n/ ??/");
        assert_eq!(out, "/* a * / b / *\n * / ? ?/ */\n");
    }
}
