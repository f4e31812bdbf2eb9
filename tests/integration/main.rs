//! Tests of the real binary on the development stack, a module per capability. `scripts/test` runs them.

mod support;

mod browser;
mod forms;
mod governance_pages;
mod notifications;
mod providers;
mod reports;
mod sign_in;
mod stack;
mod usage;
