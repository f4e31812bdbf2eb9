//! Files that people write, read into the model and written from it.
//!
//! It never opens a file or reads the environment: it is handed a [`files::Tree`].

pub mod any;
pub mod budget;
pub mod files;
pub mod gitops;
pub mod java;
pub mod julie;
pub mod native;
pub mod pasted;
pub mod problems;
pub mod schema;
pub mod shape;
pub mod sheet;
mod strimzi;
pub mod yaml;
