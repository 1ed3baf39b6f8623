//! Writing to the terminal. All text goes through [`clean`], since most of it is other people's.

use std::io::{self, IsTerminal, Write};

use longhaul_core::text;
use serde::Serialize;

use super::{CliError, Result};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    pub fn print(self, value: &impl Serialize, as_text: impl FnOnce() -> String) -> Result<()> {
        let text = match self.json {
            true => escape(&serde_json::to_string_pretty(value).expect("plain data is valid JSON")),
            false => as_text(),
        };
        print(&(text + "\n")).map(drop)
    }
}

/// Returns whether anything still reads the output.
pub fn print(text: &str) -> Result<bool> {
    write(io::stdout(), text)
        .map_err(|error| CliError::Permanent(format!("the output could not be written: {error}")))
}

/// A reader that has seen enough, such as `head`, is no error, and gives `false`. A full disk is one.
pub fn write(mut stream: impl Write, text: &str) -> io::Result<bool> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}

pub fn clean(text: &str) -> String {
    text::line(text, 4096)
}

/// Such as `1 stack` or `2 stacks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The same JSON, in ASCII. JSON itself lets through some characters that steer a terminal.
pub fn escape(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => ascii.push(byte.into()),
            _ => ascii.push_str(&format!("\\u{unit:04x}")),
        }
    }
    ascii
}

/// For last words, which the exit code repeats.
pub fn say(text: &str) {
    let _ = try_say(text);
}

pub fn try_say(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(|error| {
        CliError::Permanent(format!("stopped early, as nothing reads the output: {error}"))
    })
}

pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "{}", clean(text));
}

/// For text whose lines are clean already, such as a table.
pub fn warn_lines(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// `None` if nobody is there to answer.
pub fn ask(question: &str) -> Option<String> {
    io::stdin().is_terminal().then_some(())?;
    let _ = write!(io::stderr(), "{} ", clean(question));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).ok().filter(|length| *length > 0)?;
    Some(answer.trim_end_matches(['\r', '\n']).to_owned())
}

pub fn confirm(question: &str) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(CliError::Usage("there is no terminal to confirm on; pass --yes".to_owned()));
    }
    match ask(&format!("{question} [y/N]")).unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(CliError::Refused("not confirmed, so nothing was changed".to_owned())),
    }
}

/// One word for a POSIX shell.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:/=@+,".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_means_the_same_and_cannot_steer_a_terminal() {
        let value = serde_json::json!({"Id": "a\u{9b}2J\u{7f}\u{202e}\\\u{1f680}"});
        let text = escape(&value.to_string());
        assert!(text.bytes().all(|byte| byte.is_ascii_graphic()), "{text:?}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), value);
    }
}
