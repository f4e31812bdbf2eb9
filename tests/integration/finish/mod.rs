//! What holds for every page: it is accessible, offers nothing that it refuses, and says things in words.

mod accessible;
mod wording;
