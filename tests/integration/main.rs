//! Tests of the real binary on the development stack, a module per capability. `scripts/test` runs them.

mod support;

mod activity;
mod adoption;
mod applications;
mod audit_trail;
mod as_code;
mod as_code_direct;
mod browser;
mod connections;
mod drift;
mod forms;
mod git_pages;
mod governance_pages;
mod grants;
mod namespaces;
mod notifications;
mod outages;
mod ownership;
mod plugin;
mod login;
mod notifications;
mod pipelines;
mod providers;
mod quarantine;
mod replication;
mod reports;
mod rules;
mod secrets;
mod sign_in;
mod stack;
mod topics;
mod usage;
mod why;
