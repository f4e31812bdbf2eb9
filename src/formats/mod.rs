//! Files that people write, read into the model and written from it.

pub mod files;
pub mod gitops;
pub mod java;
pub mod native;
pub mod problems;
pub mod shape;
pub mod yaml;
