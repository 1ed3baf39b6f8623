//! From bytes to text with `\n` for line ends.

use crate::problem::{Place, Problem};

pub(super) fn decode(bytes: &[u8]) -> Result<String, Problem> {
    // A template starts with an ASCII character, so a zero byte gives UTF-16 away without a mark.
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(not_text("", "is UTF-32")),
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                return Err(not_text(&before, "is neither UTF-8 nor UTF-16"));
            }
        },
    };
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    // YAML parsers take a zero for the end of the input, and would drop the rest unseen.
    if let Some((before, _)) = text.split_once('\0') {
        return Err(not_text(before, "holds a zero byte"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match character {
            Ok(character) => text.push(character),
            Err(_) => return Err(not_text(&text, "is not valid UTF-16")),
        }
    }
    if rest.is_empty() { Ok(text) } else { Err(not_text(&text, "ends inside a UTF-16 character")) }
}

fn not_text(before: &str, fault: &str) -> Problem {
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    let place = Place::new(before.matches('\n').count() + 1, last_line.chars().count() + 1);
    Problem::unreadable(Some(place), format!("The file {fault}"), "Save the template as UTF-8")
}
