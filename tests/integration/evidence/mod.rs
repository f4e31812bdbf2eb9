//! What the portal can prove: who had access when, who reviewed it, and that its audit log is whole.

mod chain;
mod history;
mod report;
mod reviews;
