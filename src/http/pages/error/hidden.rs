//! Keeps control characters and direction overrides out of every page, whoever wrote them.

use std::borrow::Cow;

use model::text;

/// They are spelled out, except in what a form sends back: that must still name the same thing, and can reorder
/// nothing outside its own box. Templates escape `<` and `"` in all data, so those that are left are markup.
pub fn without_hidden(html: String) -> String {
    let (mut seen, mut tag, mut quote) = (0, 0, 0);
    let safe = text::replace_hidden(&html, |at, c| {
        let last = |mark, before| html[seen..at].rfind(mark).map_or(before, |found| seen + found);
        (tag, quote, seen) = (last('<', tag), last('"', quote), at);
        let is_sent_back = html[..quote].ends_with(" value=") || html[tag..].starts_with("<textarea");
        if is_sent_back { format!("&#{};", u32::from(c)) } else { text::spelled(c) }
    });
    if let Cow::Owned(safe) = safe { safe } else { html }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_a_form_sends_back_keeps_its_characters() {
        let page = r#"<a title="!">!</a><option value="a!b!">!</option><textarea name="d">!</textarea>!"#;
        assert_eq!(
            super::without_hidden(page.replace('!', "\u{202e}")),
            r#"<a title="\u202e">\u202e</a><option value="a&#8238;b&#8238;">\u202e</option><textarea name="d">&#8238;</textarea>\u202e"#
        );
    }
}
