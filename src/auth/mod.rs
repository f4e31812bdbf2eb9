//! Proof of who someone is: OIDC, what its claims mean, and the portal's own secrets.

pub mod attempt;
pub mod claims;
pub mod job_token;
pub mod oidc;
pub mod seal;
pub mod secret;
