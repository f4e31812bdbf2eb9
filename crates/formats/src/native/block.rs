//! Writes YAML, a mapping at a time.

use model::text;

fn needs_escape(c: char) -> bool {
    text::is_unsafe(c) || "\u{feff}\u{fffe}\u{ffff}".contains(c)
}

/// Text, in quotes wherever some YAML reader could take it for anything else.
pub fn scalar(text: &str) -> String {
    let reserved =
        ["true", "false", "yes", "no", "on", "off", "y", "n", "null"].iter().any(|w| text.eq_ignore_ascii_case(w));
    let starts_well = |c: char| c.is_ascii_alphabetic() || (c.is_ascii_digit() && text.contains(' '));
    let is_safe = text.chars().all(|c| c.is_ascii_alphanumeric() || " ._-/".contains(c));
    if is_safe && !reserved && text.starts_with(starts_well) && !text.ends_with(' ') {
        return text.into();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if needs_escape(c) => text::spelled(c),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// The lines of a mapping. What is absent or empty is left out.
#[derive(Clone, Default, PartialEq)]
pub struct Block(pub Vec<String>);

impl Block {
    pub fn raw(mut self, key: &str, value: Option<impl std::fmt::Display>) -> Self {
        self.0.extend(value.map(|value| format!("{}: {value}", scalar(key))));
        self
    }

    pub fn text(self, key: &str, value: Option<impl AsRef<str>>) -> Self {
        self.raw(key, value.map(|text| scalar(text.as_ref())))
    }

    /// Text of several lines, as it is wherever YAML can hold it so.
    pub fn lines(mut self, key: &str, text: &str) -> Self {
        let is_odd = |c: char| needs_escape(c) && !"\n\t".contains(c);
        let body = text.strip_suffix('\n').unwrap_or(text);
        if text.contains(is_odd) || body.trim() != body {
            return self.text(key, Some(text));
        }
        self.0.push(format!("{key}: |{}", if body == text { "-" } else { "" }));
        self.0.extend(body.split('\n').map(|line| format!("  {line}")));
        self
    }

    pub fn list(self, key: &str, texts: &[String]) -> Self {
        self.sequence(key, texts.iter().map(|text| scalar(text)).collect())
    }

    /// Entries that are YAML already: on one line while they are few and simple.
    pub fn sequence(self, key: &str, entries: Vec<String>) -> Self {
        let line = entries.join(", ");
        if line.len() <= 60 && !line.contains('{') {
            return self.raw(key, (!entries.is_empty()).then(|| format!("[{line}]")));
        }
        self.items(key, entries.into_iter().map(|entry| Self(vec![entry])).collect())
    }

    pub fn items(self, key: &str, items: Vec<Self>) -> Self {
        let dashed = |(n, line)| format!("{} {line}", if n == 0 { '-' } else { ' ' });
        self.nest(key, Self(items.into_iter().flat_map(|item| item.0.into_iter().enumerate().map(dashed)).collect()))
    }

    /// Each of its keys, with the lines that it takes.
    pub fn entries(&self) -> Vec<(&str, Self)> {
        let entries = self.0.chunk_by(|_, next| next.starts_with(' '));
        entries.map(|lines| (lines[0].split(':').next().unwrap_or_default(), Self(lines.to_vec()))).collect()
    }

    pub fn nest(self, key: &str, inner: Self) -> Self {
        if inner.0.is_empty() { self } else { self.always(key, inner) }
    }

    pub fn always(mut self, key: &str, inner: Self) -> Self {
        self.0.push(format!("{}:{}", scalar(key), if inner.0.is_empty() { " {}" } else { "" }));
        self.0.extend(inner.0.into_iter().map(|line| format!("  {line}")));
        self
    }
}

/// A document of sections, with an empty line between them.
pub fn document(sections: &[Block]) -> String {
    let texts =
        Vec::from_iter(sections.iter().filter(|block| !block.0.is_empty()).map(|block| block.0.join("\n") + "\n"));
    if texts.is_empty() { "topics: {}\n".into() } else { texts.join("\n") }
}
