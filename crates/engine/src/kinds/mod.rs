//! What each intent does. A kind of thing has one module, which adds its records, steps and work to a draft.

pub mod adoption;
pub mod bare;
pub mod connector;
pub mod drift;
pub mod files;
pub mod grant;
pub mod group;
pub mod holdings;
pub mod limits;
pub mod message;
pub mod namespace;
pub mod onboarding;
pub mod reading;
pub mod rebuild;
pub mod recovery;
pub mod release;
pub(crate) mod replacement;
pub mod service;
pub mod subject;
pub mod topic;
pub mod user;
