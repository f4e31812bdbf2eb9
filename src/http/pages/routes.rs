//! A router that remembers what it was given.

use axum::{Router, handler::Handler, http::Method, routing};

use crate::portal::App;

#[derive(Default)]
pub struct Routes {
    pub router: Router<App>,
    pub list: Vec<(Method, &'static str)>,
}

impl Routes {
    pub fn get<T: 'static>(mut self, path: &'static str, handler: impl Handler<T, App>) -> Self {
        self.list.push((Method::GET, path));
        Self { router: self.router.route(path, routing::get(handler)), ..self }
    }

    pub fn post<T: 'static>(mut self, path: &'static str, handler: impl Handler<T, App>) -> Self {
        self.list.push((Method::POST, path));
        Self { router: self.router.route(path, routing::post(handler)), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.list.extend(other.list);
        Self { router: self.router.merge(other.router), ..self }
    }
}
