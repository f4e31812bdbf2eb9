//! Tests of the real binary on the development stack, a module per capability. `scripts/test` runs them.

#![allow(clippy::disallowed_methods, reason = "tests set up and inspect the database with SQL of their own")]

mod support;

mod activity;
mod adoption;
mod applications;
mod as_code;
mod as_code_direct;
mod audit_trail;
mod backups;
mod browser;
mod commands;
mod connections;
mod conversion;
mod declarations;
mod denial;
mod drift;
mod faults;
mod forms;
mod fuzz;
mod git_pages;
mod gitops;
mod governance_pages;
mod grants;
mod harm;
mod hosted;
mod julie_files;
mod julie_runs;
mod leaks;
mod limits;
mod login;
mod namespaces;
mod notifications;
mod one_road;
mod outages;
mod ownership;
mod pipelines;
mod plugin;
mod providers;
mod quarantine;
mod refusals;
mod replicas;
mod replication;
mod reports;
mod requests;
mod rules;
mod schemas;
mod secrets;
mod sign_in;
mod stack;
mod topics;
mod undeclared;
mod upgrade;
mod usage;
mod why;
