//! Blocks, leaks, people who leave, and teams that are reorganised.

mod blocks;
mod people;
mod teams;
