//! The HTML pages. A handler parses, calls `app`, and renders; every page works without JavaScript.

mod adoption;
mod application_grants;
mod assets;
mod attention;
mod audit;
mod catalog;
mod client_settings;
mod cluster;
mod confirm;
mod connectors;
mod cookies;
mod device;
mod drift;
mod error;
mod extend;
mod flows;
mod form;
mod groups;
mod limits;
mod messages;
mod namespaces;
mod notifications;
mod onboarding;
mod once;
mod outcome;
mod page;
mod people;
mod permissions;
mod pipelines;
mod rebuild;
mod release;
mod report;
mod requests;
mod reviews;
mod routes;
mod schemas;
mod search;
mod services;
mod sign_in;
mod sources;
mod teams;
mod tokens;
mod topic_tools;
mod topics;
mod ui;
mod usage;
mod users;
mod visitor;

use axum::{Router, http::Method, middleware};
pub use cookies::session_secret;
use error::{Result, render};
use form::Form;
use page::Page;
use routes::Routes;
use visitor::{Posted, Reader, Visitor};

use crate::portal::App;

/// Every page and form, so that tests can prove that each one refuses whom it should.
fn routes() -> Routes {
    let areas = [
        sign_in::routes(),
        catalog::routes(),
        cluster::routes(),
        attention::routes(),
        search::routes(),
        services::routes(),
        connectors::routes(),
        onboarding::routes(),
        extend::routes(),
        topics::routes(),
        permissions::routes(),
        client_settings::routes(),
        messages::routes(),
        groups::routes(),
        users::routes(),
        teams::routes(),
        tokens::routes(),
        device::routes(),
        pipelines::routes(),
        rebuild::routes(),
        sources::routes(),
        release::routes(),
        audit::routes(),
        usage::routes(),
        report::routes(),
        flows::routes(),
        notifications::routes(),
        adoption::routes(),
        application_grants::routes(),
        drift::routes(),
        namespaces::routes(),
        limits::routes(),
        requests::routes(),
        people::routes(),
        reviews::routes(),
        schemas::routes(),
        topic_tools::routes(),
    ];
    areas.into_iter().fold(Routes::default(), Routes::merge)
}

pub fn route_list() -> Vec<(Method, &'static str)> {
    routes().list
}

pub fn router(app: App) -> Router<App> {
    let pages = routes()
        .router
        .fallback(error::not_found)
        .layer(middleware::from_fn_with_state(app.clone(), once::act_once))
        .layer(middleware::from_fn(crate::http::middleware::rate_limit::refuse));
    pages.layer(middleware::from_fn_with_state(app, visitor::identify)).merge(assets::router())
}
