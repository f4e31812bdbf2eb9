//! Form fields that draw their own label, value, help and errors: `{{ form.text("name", "Name").help("…") }}`.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;

use crate::http::pages::{Form, ui};

struct Choice {
    value: String,
    label: String,
    help: String,
}

#[derive(Template)]
#[template(path = "ui/field.html")]
pub struct Field<'a> {
    form: &'a Form,
    /// An input's type, or `textarea`, `select` or `tick`.
    kind: &'static str,
    name: String,
    id: String,
    label: String,
    help: Vec<String>,
    choices: Vec<Choice>,
    class: &'static str,
    optional: bool,
    attributes: Vec<(&'static str, String)>,
}
impl HtmlSafe for Field<'_> {}

#[derive(Template)]
#[template(path = "ui/problems.html")]
pub struct Summary<'a> {
    form: &'a Form,
}
impl HtmlSafe for Summary<'_> {}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% for (name, value) in fields %}<input type="hidden" name="{{ name }}" value="{{ value }}">{% endfor %}"#
)]
pub struct Hidden<'a> {
    fields: Vec<(&'a str, &'a str)>,
}
impl HtmlSafe for Hidden<'_> {}

impl Form {
    fn field(&self, kind: &'static str, name: impl Display, label: impl Display) -> Field<'_> {
        self.note_label(&name.to_string(), &label.to_string());
        Field {
            form: self,
            kind,
            id: format!("field-{name}"),
            name: name.to_string(),
            label: label.to_string(),
            help: Vec::new(),
            choices: Vec::new(),
            class: "",
            optional: false,
            attributes: Vec::new(),
        }
    }

    pub fn text(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("text", name, label)
    }

    /// Not `type="number"`, which changes on a scroll and drops what it can't read.
    pub fn number(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.text(name, label).attribute("inputmode", "numeric").class("short")
    }

    /// The form must hold no value for it.
    pub fn password(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("password", name, label).attribute("autocomplete", "new-password")
    }

    pub fn date(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("date", name, label)
    }

    pub fn textarea(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("textarea", name, label)
    }

    pub fn select(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("select", name, label)
    }

    pub fn radios(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("radio", name, label)
    }

    pub fn checkboxes(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("checkbox", name, label)
    }

    /// One box, read with [`Form::has`].
    pub fn checkbox(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field("tick", name, label)
    }

    /// Everything that is wrong, for the top of the form. It also catches errors that no field shows.
    pub fn summary(&self) -> Summary<'_> {
        Summary { form: self }
    }

    /// Carries the values of one name along unseen.
    pub fn hidden(&self, name: &str) -> Hidden<'_> {
        Hidden { fields: self.pairs().filter(|(key, _)| *key == name).collect() }
    }

    /// Carries the whole form to a next step, but for the fields that the step has itself.
    pub fn hidden_except(&self, own: &[&str]) -> Hidden<'_> {
        Hidden {
            fields: self
                .pairs()
                .filter(|(key, _)| {
                    !["csrf", crate::http::pages::once::FIELD, crate::portal::EXPECT].contains(key)
                        && !own.contains(key)
                })
                .collect(),
        }
    }
}

impl Field<'_> {
    /// Adds a paragraph of help, unless it is empty.
    pub fn help(mut self, text: impl Display) -> Self {
        self.help.extend(Some(text.to_string()).filter(|text| !text.is_empty()));
        self
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// `short`, `medium` or `mono`.
    pub fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    pub fn placeholder(self, text: impl Display) -> Self {
        self.attribute("placeholder", text)
    }

    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    pub fn option(self, value: impl Display, label: impl Display) -> Self {
        self.explained(value, label, "")
    }

    /// An option with a line of help of its own.
    pub fn explained(mut self, value: impl Display, label: impl Display, help: impl Display) -> Self {
        self.choices.push(Choice { value: value.to_string(), label: label.to_string(), help: help.to_string() });
        self
    }

    pub fn explained_if(self, is_offered: bool, value: &str, label: &str, help: &str) -> Self {
        if is_offered { self.explained(value, label, help) } else { self }
    }

    /// Options that are their own labels.
    pub fn options(self, values: &[impl Display]) -> Self {
        values.iter().fold(self, |field, value| field.option(value, value))
    }

    /// Options as values with labels.
    pub fn labelled(self, pairs: &[(impl Display, impl Display)]) -> Self {
        pairs.iter().fold(self, |field, (value, label)| field.option(value, label))
    }

    fn is_chosen(&self, choice: &Choice) -> bool {
        let values = self.form.all(&self.name);
        values.contains(&choice.value) || (values.is_empty() && choice.value.is_empty())
    }
}
