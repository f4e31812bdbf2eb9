//! Moving a group's offsets, after a look at where each would go.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use engine::{Intent, OffsetMove, OffsetOrder};
use model::audit::Entry;
use model::number;
use model::units::thousands;

use super::TopicPath;
use crate::http::pages::confirm::is_stale;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::groups::group_path;
use crate::portal::{self, Error, Preview, Wish};

#[derive(Template)]
#[template(path = "topic_tools/offsets.html")]
struct Offsets<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    groups: Vec<String>,
    preview: Option<Preview>,
}

fn effect(step: &OffsetMove) -> String {
    match step.ahead() {
        0 => "no change".into(),
        ahead @ 1.. => format!("skips up to {}", thousands(ahead)),
        back => format!("reads up to {} again", thousands(-back)),
    }
}

/// Where the form says to go. It starts at “earliest”, so whoever only types somewhere has chosen that.
fn goal(form: &Form) -> portal::Result<String> {
    let typed = Vec::from_iter(
        [("to", "time"), ("offset", "offset"), ("by", "by")].into_iter().filter(|(field, _)| form.has(field)),
    );
    let whole = |field| {
        number::whole::<i64>(form.get(field).trim_start_matches('+'), "Enter a whole number.")
            .map_err(|why| Error::invalid(field, why))
    };
    match (&typed[..], form.get("start")) {
        ([], start @ ("earliest" | "latest")) => Ok(start.into()),
        ([], start) => Err(Error::invalid(
            if ["offset", "by"].contains(&start) { start } else { "to" },
            "Fill this in, or choose another place.",
        )),
        ([(field, choice)], start) if start != "earliest" && start != *choice => {
            Err(Error::invalid(field, "You chose another place and also typed here. Clear this, or choose it above."))
        }
        ([("by", _)], _) => Ok(format!("{:+}", whole("by")?)),
        ([("offset", _)], _) => Some(whole("offset")?)
            .filter(|n| *n >= 0)
            .map(|n| n.to_string())
            .ok_or_else(|| Error::invalid("offset", "An offset is 0 or more.")),
        ([_], _) => model::times::parse(form.get("to"))
            .map(|_| form.get("to").into())
            .ok_or_else(|| Error::invalid("to", "Enter a time such as 2026-12-24 18:00 (UTC).")),
        ([.., (field, _)], _) => Err(Error::invalid(field, "Fill in just one of the time, the offset and the count.")),
    }
}

/// `0, 2` or `0-3`.
fn partitions(text: &str) -> portal::Result<Option<Vec<i32>>> {
    let range = |part: &str| {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        Some(i32::from(first.parse::<u16>().ok()?)..=i32::from(last.parse::<u16>().ok()?))
            .filter(|range| !range.is_empty())
    };
    let ranges: Option<Vec<_>> =
        text.split([',', ';', ' ']).filter(|part| !part.is_empty()).take(1000).map(range).collect();
    let all = BTreeSet::from_iter(
        ranges
            .ok_or_else(|| Error::invalid("partitions", "Enter numbers such as 0, 2, or a range such as 0-3."))?
            .into_iter()
            .flatten(),
    );
    Ok((!all.is_empty()).then(|| all.into_iter().collect()))
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, visitor.query().set("start", "earliest"), None).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form, preview: Option<Preview>) -> Result {
    visitor.actor.require_writer()?;
    let view = visitor.app.topic(&visitor.actor, cluster, topic).await?;
    let seen = view.topic.activity.iter().flat_map(|activity| &activity.groups).map(|group| group.name.as_str());
    let granted = view.grants.iter().filter_map(|grant| grant.spec.group());
    let groups: BTreeSet<String> = seen.chain(granted).map(String::from).chain(form.optional("group")).collect();
    let page = super::page(visitor, "Move offsets", cluster, topic).await?;
    form.render_step(&Offsets { page, topic, form: &form, groups: groups.into_iter().collect(), preview })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, mut form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let group = form.get("group").to_string();
    let order = goal(&form).and_then(|to| {
        Ok(OffsetOrder {
            topic: topic.as_str().into(),
            group: group.clone(),
            to,
            partitions: partitions(form.get("partitions"))?,
        })
    });
    let wish = || Wish::checked(&cluster, Entry::new("group.reset", &group), order.clone().map(Intent::MoveOffsets));
    if form.has("back") {
        return show(&visitor, &cluster, &topic, form, None).await;
    } else if form.has("confirm") {
        match app.submit(actor, wish(), form.terms()).await {
            Ok(_) => {
                return visitor.done(format!("The offsets of {group} are moved."), &group_path(&cluster, &group)).await;
            }
            Err(error) if is_stale(&error) => form = form.refused(error)?,
            Err(error) => return show(&visitor, &cluster, &topic, form.refused(error)?, None).await,
        }
    }
    match app.preview_briefly(actor, wish()).await {
        Ok(preview) => show(&visitor, &cluster, &topic, form, Some(preview)).await,
        Err(mut error) => {
            error
                .fields
                .iter_mut()
                .filter(|problem| problem.field == "to" && !form.has("to") && form.has("offset"))
                .for_each(|problem| problem.field = "offset".into());
            show(&visitor, &cluster, &topic, form.refused(error)?, None).await
        }
    }
}
