//! Text from people, brokers and providers, made safe to show. Records keep it as it came.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Whether a terminal would obey it, or it would reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The characters that [`visible`] spells out, each with its position. Tabs and line ends are not among them.
fn hidden(text: &str) -> impl Iterator<Item = (usize, char)> {
    let is_layout = |at: usize, c: char| c == '\n' || c == '\t' || text[at..].starts_with("\r\n");
    // Every page passes through here, and few bytes can begin such a character.
    let starts = text.bytes().enumerate().filter(|(_, byte)| matches!(byte, ..0x20 | 0x7f | 0xc2 | 0xe2));
    starts
        .filter_map(|(at, _)| Some((at, text[at..].chars().next()?)))
        .filter(move |(at, c)| is_unsafe(*c) && !is_layout(*at, *c))
}

/// With each hidden character replaced, given its position.
pub fn replace_hidden(text: &str, mut with: impl FnMut(usize, char) -> String) -> Cow<'_, str> {
    let (mut safe, mut done) = (String::new(), 0);
    for (at, c) in hidden(text) {
        safe += &text[done..at];
        safe += &with(at, c);
        done = at + c.len_utf8();
    }
    if done == 0 { text.into() } else { (safe + &text[done..]).into() }
}

/// `\u202e`. JSON and YAML read that as the character itself.
pub fn spelled(c: char) -> String {
    format!("\\u{:04x}", u32::from(c))
}

pub fn visible(text: &str) -> Cow<'_, str> {
    replace_hidden(text, |_, c| spelled(c))
}

/// [`visible`], with no tab and no line end either.
pub fn visible_line(text: &str) -> String {
    text.chars().map(|c| if is_unsafe(c) { spelled(c) } else { c.into() }).collect()
}

/// As one segment of a path, or one value of a query.
pub fn encode(text: impl AsRef<str>) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text.as_ref(), RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn controls_and_overrides_are_spelled_out_and_every_script_stays() {
        let shown = super::visible("a\u{1b}[2J\u{9b}\u{202e}\u{2067}\rb\r\n\tשלום\u{200f} 👩‍💻");
        assert_eq!(shown, "a\\u001b[2J\\u009b\\u202e\\u2067\\u000db\r\n\tשלום\u{200f} 👩‍💻");
        assert_eq!(super::visible_line("a\nb"), "a\\u000ab");
    }
}
