//! Tests of the real binary on the development stack, a module per capability. `scripts/test` runs them.

mod support;

mod governance_pages;
mod notifications;
mod reports;
mod stack;
mod usage;
