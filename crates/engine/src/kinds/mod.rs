//! What each intent does. A kind of thing has one module, which adds its records, steps and work to a draft.

pub mod adoption;
pub mod bare;
pub mod drift;
pub mod files;
pub mod grant;
pub mod namespace;
pub mod offsets;
pub mod rebuild;
pub mod release;
pub(crate) mod replacement;
pub mod subject;
pub mod topic;
pub mod user;
