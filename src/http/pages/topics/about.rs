//! A topic's labels, links and classification as form fields.

use model::about::{About, Labels, Link};

use crate::http::pages::Form;
use crate::portal::Problems;

pub const FIELDS: [&str; 3] = ["classification", "labels", "links"];

pub fn fill(form: Form, about: &About) -> Form {
    let links = Vec::from_iter(about.links.iter().map(Link::to_string));
    let class = about.classification.map(|class| class.to_string()).unwrap_or_default();
    form.set("classification", class).set("labels", about.labels.each().join("\r\n")).set("links", links.join("\r\n"))
}

/// One on each line. Commas part them too, where each piece is a name with a value or none is.
pub fn labels(form: &Form, name: &str, problems: &mut Problems) -> Labels {
    let pieces = |line: &'_ str| -> Vec<String> {
        let all = Vec::from_iter(line.split([',', ';']).filter(|piece| !piece.trim().is_empty()));
        let is_one_value = all.first().is_some_and(|first| first.contains(['=', ':']))
            && !all.iter().all(|piece| piece.contains(['=', ':']));
        if is_one_value { vec![line.into()] } else { all.into_iter().map(String::from).collect() }
    };
    let all = Vec::from_iter(form.get(name).lines().flat_map(pieces));
    problems.check(name, Labels::parse(all.iter().map(String::as_str))).unwrap_or_default()
}

pub fn links(form: &Form, name: &str) -> Vec<Link> {
    form.get(name).lines().filter(|line| !line.trim().is_empty()).map(Link::parse).collect()
}
