//! What pages and the API share: limits, headers, logging, and how errors and files leave.

pub mod download;
pub mod failure;
pub mod headers;
pub mod observe;
pub mod rate_limit;
pub mod undeclared;

pub use observe::RequestId;

/// Probes and static files, which are neither logged nor counted against a rate limit.
fn is_routine(path: &str) -> bool {
    ["/healthz", "/readyz", "/metrics"].contains(&path) || path.starts_with("/static/")
}
