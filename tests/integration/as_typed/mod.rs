//! Input as people write it, and input that is meant to hurt.

mod clients;
mod files;
mod hidden;
pub mod limits;
mod schemas;
mod values;
