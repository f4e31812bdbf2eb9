//! Reads a connector's form, and takes every secret out of it, so that no page shows one again.
//!
//! A setting is the field `config.KEY`. A secret that was typed before is in `kept.KEY`, sealed, or masked if it is the stored one.

use model::connector::secrets::{self, MASK};
use model::declaration::ConnectorConfig;
use model::scalar::Scalar;

use crate::http::pages::form::Form;
use crate::http::pages::visitor::Visitor;
use crate::portal::connectors::ConnectorInput;
use crate::portal::{self, Cluster, Error};

/// The box for pasted settings.
const MORE: &str = "more";

fn setting(field: &str) -> Option<&str> {
    ["config.", "kept.", "drop."].iter().find_map(|start| field.strip_prefix(start))
}

/// Puts settings into a form. One with no value gets an empty field.
pub fn fill<'a>(form: Form, config: impl IntoIterator<Item = (&'a String, Option<&'a str>)>) -> Form {
    config.into_iter().fold(form, |form, (key, text)| match text {
        Some(MASK) => form.with(&format!("kept.{key}"), MASK),
        text => form.with(&format!("config.{key}"), text.unwrap_or_default()),
    })
}

/// The form as it may be shown again, and what it asks for.
pub async fn read(
    visitor: &Visitor,
    cluster: &Cluster,
    form: &Form,
) -> portal::Result<(Form, portal::Result<ConnectorInput>)> {
    let (Visitor { app, actor, .. }, mut config) = (visitor, ConnectorConfig::new());
    for (key, kept) in form.pairs().filter_map(|(field, kept)| Some((field.strip_prefix("kept.")?, kept))) {
        config.extend(
            app.typed_before(actor, kept).filter(|_| !form.has(&format!("drop.{key}"))).map(|text| (key.into(), text)),
        );
    }
    let was_secret = Vec::from_iter(config.keys().cloned());
    let typed = form
        .pairs()
        .filter_map(|(field, text)| Some((field.strip_prefix("config.")?, text.trim())))
        .filter(|(_, text)| !text.is_empty());
    config.extend(typed.map(|(key, text)| (key.into(), text.replace("\r\n", "\n"))));
    let pasted = formats::pasted::connector_config(form.get(MORE));
    config.extend(pasted.iter().flatten().map(|(key, text)| (key.clone(), text.clone())));
    let pasted_name = config.remove("name");
    let name = form.optional("name").or(pasted_name).unwrap_or_default();

    let connect = form.optional("connect");
    // Every class's too, since this config's may be misspelt.
    let known = app.every_password(cluster, connect.as_deref()).await?;
    let passwords = &app.passwords_in(cluster, connect.as_deref(), &config).await?.0 | &known;
    let is_password = |key: &str| passwords.contains(key) || was_secret.iter().any(|other| other == key);
    let others = form.pairs().filter(|(field, _)| setting(field).is_none() && ![MORE, "name"].contains(field));
    let mut shown = others.fold(Form::default(), |all, (field, text)| all.with(field, text)).with("name", &name);
    for (key, text) in &config {
        shown = match text != MASK && secrets::is_secret(key, text, is_password(key)) {
            true => shown.with(&format!("kept.{key}"), app.keep_typed(actor, text)),
            false => fill(shown, [(key, Some(text.as_str()))]),
        };
    }
    if let Err(why) = pasted {
        let blanked = secrets::blank_out(form.get(MORE), |key| known.contains(key));
        let why = if blanked == form.get(MORE) {
            why
        } else {
            format!("{why} Its secrets are not shown again, so enter those anew.")
        };
        return Ok((shown.with(MORE, blanked), Err(Error::invalid(MORE, why))));
    }
    // A field that was emptied is left out, and not filled in from the template.

    let mut input = ConnectorInput {
        name,
        team: form.optional("team"),
        connect,
        template: form.optional("template"),
        version: form.get("version").parse().ok(),
        ..Default::default()
    };
    let offered = cluster
        .workers_named(input.connect.as_deref())
        .and_then(|one| one.config.templates().remove(form.get("template")));
    input.config =
        offered.into_iter().flat_map(|template| template.config.into_keys()).map(|key| (key, None)).collect();
    input.config.extend(config.into_iter().map(|(key, text)| (key, Some(Scalar(text)))));
    Ok((shown, Ok(input)))
}
