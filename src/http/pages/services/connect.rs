//! A complete setup for each environment of a service. A password is in it once, in the answer that makes it.

use askama::Template;
use axum::extract::Path;
use model::client_settings::ClientSettings;
use model::grant::Role;
use model::service::Style;
use secrecy::ExposeSecret;
use store::sessions::Tone;

use crate::http::pages::{Page, Posted, Reader, Result, Visitor, render, ui};
use crate::portal::client_setup::Setup;
use crate::portal::services::{Instance, Service, service_path};
use crate::portal::stages::Stage;
use crate::portal::users::Issued;
use crate::portal::{App, JointOutcome, Kind, Standing};
use model::names::user_path;

/// One environment's files: each with its label, its name and its text.
struct Sheet<'a> {
    instance: &'a Instance,
    files: Vec<(&'static str, String, String)>,
    setup: Setup,
    has_password: bool,
}

#[derive(Template)]
#[template(path = "services/connect.html")]
struct Connect<'a> {
    page: Page,
    app: &'a App,
    service: &'a Service,
    sheets: Vec<Sheet<'a>>,
    /// Of the launch that has led here.
    outcome: Option<JointOutcome>,
}

impl Connect<'_> {
    fn shows_passwords(&self) -> bool {
        self.sheets.iter().any(|sheet| sheet.has_password)
    }

    /// The environments whose user has none yet.
    fn lacking(&self) -> Vec<&str> {
        let all = self.sheets.iter().filter(|sheet| !sheet.has_password && sheet.instance.lacks_password());
        all.map(|sheet| sheet.instance.stage.environment.as_str()).collect()
    }
}

fn sheet<'a>(instance: &'a Instance, setup: Setup, issued: Option<&Issued>) -> Sheet<'a> {
    let (wiring, group, name) = (&instance.wiring, instance.group_names().pop_first(), &instance.user.name);
    let is_streams = wiring.style == Style::Streams;
    let settings = ClientSettings {
        secret: issued.and_then(|issued| Some((issued.name.as_str(), issued.password.as_ref()?.expose_secret()))),
        role: group.is_none().then_some(Role::Producer),
        application_id: group.filter(|_| is_streams),
        group: group.filter(|_| !is_streams),
        transactional_id: instance
            .grants
            .iter()
            .filter(|_| !is_streams)
            .find_map(|grant| grant.spec.transactional_id()),
        ..setup.settings()
    };
    let mut files = vec![
        ("Java properties", format!("{name}.properties"), settings.java()),
        ("Spring Boot", format!("application-{}.properties", instance.stage.environment), settings.spring()),
        ("librdkafka", format!("{name}.conf"), settings.librdkafka()),
        (".env", format!("{name}.env"), settings.env()),
        ("Kubernetes Secret", format!("{name}-secret.yaml"), settings.kubernetes(name, setup.ca.as_deref())),
    ];
    files.extend(setup.ca.clone().map(|pem| ("Certificate authority", "ca.pem".into(), pem)));
    Sheet { has_password: settings.secret.is_some(), instance, files, setup }
}

pub(super) async fn show(
    visitor: &Visitor,
    name: &str,
    issued: &[(Stage, Issued)],
    outcome: Option<JointOutcome>,
) -> Result {
    let (app, mut sheets) = (&visitor.app, Vec::new());
    let service = app.service(&visitor.actor, name).await?;
    for one in &service.instances {
        let own = issued.iter().find(|(stage, _)| *stage == one.stage).map(|(_, issued)| issued);
        sheets.push(sheet(one, app.cluster(&one.stage.cluster)?.setup_for(&one.user).await, own));
    }
    render(&Connect {
        page: visitor.service_page("Connect", &service.name).await?,
        app,
        service: &service,
        sheets,
        outcome,
    })
}

pub async fn open(visitor: Reader, Path(name): Path<String>) -> Result {
    show(&visitor, &name, &[], None).await
}

pub async fn make_passwords(Path(name): Path<String>, Posted(visitor, _): Posted) -> Result {
    match visitor.app.issue_passwords(&visitor.actor, &name).await {
        Ok(issued) => show(&visitor, &name, &issued, None).await,
        Err(error) if error.kind == Kind::Conflict => {
            visitor.redirect(Tone::Warn, error.message, &(service_path(&name) + "/connect")).await
        }
        Err(error) => Err(error.into()),
    }
}
