//! The optional limit on how many requests each caller may make.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use model::count;
use uuid::Uuid;

use crate::config::RateLimit;
use crate::portal::{Actor, App, Error, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    /// A token or a person.
    Known(Uuid),
    /// Whoever has no valid credential, so that making one up buys nothing.
    Address(Option<IpAddr>),
}

/// For each caller, when its allowance will be whole again.
#[derive(Default)]
pub struct Allowances {
    whole_at: HashMap<Caller, Instant>,
    /// The size at which those who are whole are forgotten.
    sweep_at: usize,
}

impl Allowances {
    /// Takes one request from an allowance, or says how long until there is one.
    fn take(&mut self, caller: Caller, limit: &RateLimit, now: Instant) -> Result<(), Duration> {
        if self.whole_at.len() >= self.sweep_at {
            self.whole_at.retain(|_, at| *at > now);
            self.sweep_at = 1000 + 2 * self.whole_at.len();
        }
        let whole_at = self.whole_at.entry(caller).or_insert(now);
        let next = now.max(*whole_at) + limit.per / limit.requests.get();
        if next > now + limit.per {
            return Err(next - (now + limit.per));
        }
        *whole_at = next;
        Ok(())
    }
}

/// Marks a request that [`refuse`] must not let through.
#[derive(Clone)]
struct Excess(Error);

async fn actor(app: &App, headers: &HeaderMap) -> Option<Actor> {
    match headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => app.token_actor(secret.trim()).await.ok(),
        _ => Some(app.session(&crate::http::pages::session_secret(app, headers)?).await.ok()??.actor),
    }
}

fn address(request: &Request, limit: &RateLimit) -> Option<IpAddr> {
    // The last entry is the proxy's own word. The client can write the others.
    let forwarded = limit.address_header.as_ref().and_then(|name| {
        let value = request.headers().get_all(name.as_str()).iter().next_back()?;
        value.to_str().ok()?.rsplit(',').next()?.trim().parse::<IpAddr>().ok()
    });
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    Some(match forwarded.or(peer)?.to_canonical() {
        // One client has a whole /64 to choose from.
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    })
}

pub async fn count_request(
    State((app, allowances)): State<(App, Arc<Mutex<Allowances>>)>,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(limit) = app.config.server.rate_limit.as_ref().filter(|_| !super::is_routine(request.uri().path())) else {
        return next.run(request).await;
    };
    let known = actor(&app, request.headers()).await.and_then(|actor| actor.author.token_id.or(actor.author.person_id));
    let caller = known.map_or_else(|| Caller::Address(address(&request, limit)), Caller::Known);
    let taken = allowances.lock().unwrap_or_else(PoisonError::into_inner).take(caller, limit, Instant::now());
    let Err(wait) = taken else { return next.run(request).await };

    let seconds = wait.as_secs() + 1;
    let message = format!("That is too many requests, so nothing was done. Try again in {}.", count(seconds, "second"));
    request.extensions_mut().insert(Excess(Error::new(Kind::TooMany, message)));
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    response
}

/// A layer for the pages and for the API, below the one with which each draws its errors.
pub async fn refuse(mut request: Request, next: Next) -> Response {
    match request.extensions_mut().remove() {
        Some(Excess(error)) => (StatusCode::TOO_MANY_REQUESTS, Extension(error)).into_response(),
        None => next.run(request).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_refills_evenly_and_idle_callers_are_forgotten() {
        let limit = RateLimit { requests: 3.try_into().unwrap(), per: Duration::from_secs(60), address_header: None };
        let (mut allowances, start) = (Allowances::default(), Instant::now());
        let mut take = |id, second| {
            let taken =
                allowances.take(Caller::Known(Uuid::from_u128(id)), &limit, start + Duration::from_secs(second));
            taken.map_err(|wait| wait.as_secs())
        };
        assert_eq!(
            [0, 0, 0, 0, 15, 20, 20].map(|at| take(0, at)),
            [Ok(()), Ok(()), Ok(()), Err(20), Err(5), Ok(()), Err(20)]
        );
        assert_eq!([900; 4].map(|at| take(0, at)), [Ok(()), Ok(()), Ok(()), Err(20)]);
        (1..5000).for_each(|id| take(id, 1000 + id as u64).unwrap());
        assert!(allowances.whole_at.len() < 1100);
    }
}
