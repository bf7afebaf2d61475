//! Names and strings as C spells them.

/// Whether `byte` can be part of an identifier.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether `name` is made as a C identifier is. It may still be a keyword.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_word_byte)
}

/// The letters and digits of `text`, with one underscore between words. The result may be empty,
/// or start with a digit.
pub fn clean_name(text: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The longest string literal that every C99 compiler takes, in bytes.
pub const LONGEST_STRING: usize = 4095;

/// A string literal that holds `bytes`, which can be any.
pub fn string_literal(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    write_string_literal(&mut text, bytes.as_ref());
    text
}

/// Appends the [`string_literal`] of `bytes`.
pub fn write_string_literal(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => out.push_str("\\n"),
            b'\t' => out.push_str("\\t"),
            // Two question marks in a row could start a trigraph.
            b'?' if out.ends_with('?') => out.push_str("\\?"),
            b'"' | b'\\' => out.extend(['\\', byte.into()]),
            b' '..=b'~' => out.push(byte.into()),
            _ => {
                // A short escape would take in a digit that follows it.
                let is_padded = matches!(bytes.get(at + 1), Some(b'0'..=b'7'));
                out.push('\\');
                for shift in [6, 3, 0] {
                    if is_padded || byte >> shift != 0 || shift == 0 {
                        out.push(char::from(b'0' + (byte >> shift & 7)));
                    }
                }
            }
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_stay_text() {
        assert_eq!(string_literal(b"\"\\???/\n\x011\0\xff"), r#""\"\\?\?\?/\n\0011\0\377""#);
    }

    #[test]
    fn names_keep_their_words() {
        assert_eq!(["__a.b!", "*/", "3d"].map(clean_name), ["a_b", "", "3d"]);
    }
}
