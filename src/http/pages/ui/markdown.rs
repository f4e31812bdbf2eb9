//! Descriptions, which are Markdown. HTML in one stays text, and nothing in one is fetched.

use askama::filters::Safe;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

fn escaped(text: &str) -> String {
    askama::filters::escape(text, askama::filters::Html).map(|safe| safe.to_string()).unwrap_or_default()
}

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

pub fn markdown(text: &str) -> Safe<String> {
    let (mut page, mut closers) = (String::new(), Vec::new());
    let raw = |html: &str| Event::InlineHtml(html.to_string().into());
    let events = parse(text).map(|event| match event {
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => raw(&escaped(&text)),
        Event::Code(text) => raw(&format!("<code>{}</code>", escaped(&text))),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let is_safe = model::about::is_web_address(&dest_url);
            closers.push(if is_safe { "</a>" } else { "" });
            raw(&if is_safe { format!(r#"<a href="{}" rel="noreferrer">"#, escaped(&dest_url)) } else { String::new() })
        }
        Event::End(TagEnd::Link | TagEnd::Image) => raw(closers.pop().unwrap_or_default()),
        // The page's own headings say how it is laid out.
        Event::Start(Tag::Heading { .. }) => raw("<p><strong>"),
        Event::End(TagEnd::Heading(_)) => raw("</strong></p>"),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        // Alignment would be an inline style.
        Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
        other => other,
    });
    pulldown_cmark::html::push_html(&mut page, events);
    Safe(page)
}

/// Its first paragraph, with no markup.
pub fn excerpt(text: &str) -> String {
    let first = parse(text).take_while(|event| !matches!(event, Event::End(TagEnd::Paragraph | TagEnd::Item)));
    let words = first.map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Heading(_)) => " ".into(),
        _ => "".into(),
    });
    words.map(|text| text.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_stays_text_and_only_web_links_are_links() {
        let text = "# T\n<script>x</script>\n\n**b** [a](javascript:x) ![i](https://e.org/i.png) <b onclick=\"x\">";
        let Safe(html) = markdown(text);
        assert!(html.contains("<strong>b</strong> a <a href=\"https://e.org/i.png\""), "{html}");
        assert!(!["<script", "<img", "<b ", "javascript", "<h1"].iter().any(|part| html.contains(part)), "{html}");
        assert_eq!(excerpt("An *order*,\nby `id`.\n\nMore."), "An order, by id.");
    }
}
