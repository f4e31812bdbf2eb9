//! Accepts connections, and closes those that sit idle, so that they can't use up the process's files.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a connection may take to send its next request's headers.
const IDLE: Duration = Duration::from_secs(30);
const MOST: u64 = 10_000;
const PAUSE: Duration = Duration::from_millis(50);

/// Since when no handler has run for a connection, and how to close it.
type Idleness = (Option<Instant>, CancellationToken);

#[derive(Clone, Default)]
struct Open(Arc<Mutex<BTreeMap<u64, Idleness>>>);

impl Open {
    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, Idleness>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_idle(&self, number: u64, is_idle: bool) {
        self.all().entry(number).and_modify(|(since, _)| *since = is_idle.then(Instant::now));
    }

    fn close_the_longest_idle(&self) {
        let mut all = self.all();
        let longest = all.iter().filter_map(|(number, (since, _))| Some(((*since)?, *number))).min();
        longest.and_then(|(_, number)| all.remove(&number)).inspect(|(_, close)| close.cancel());
    }
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    mark_idle: impl Fn(bool) + Clone + Send,
    drain: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        mark_idle(false);
        let (answer, mark_idle) = (router.call(request), mark_idle.clone());
        async move { answer.await.inspect(|_| mark_idle(true)) }
    });
    let mut http = http1::Builder::new();
    let mut connection =
        pin!(http.timer(TokioTimer::new()).header_read_timeout(IDLE).serve_connection(TokioIo::new(stream), service));
    if drain.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Serves until `drain`, and then until the requests that have begun are answered.
pub async fn serve(listener: TcpListener, router: Router, drain: CancellationToken) {
    // The other half is for brokers, the database and webhooks.
    let files = rlimit::increase_nofile_limit(2 * MOST).unwrap_or(1024);
    let room = Arc::new(Semaphore::new((files / 2).min(MOST) as usize));
    let (open, tasks) = (Open::default(), TaskTracker::new());
    let accept = async {
        for number in 0.. {
            let Ok((stream, peer)) = listener.accept().await else {
                open.close_the_longest_idle();
                sleep(PAUSE).await;
                continue;
            };
            let mut place = room.clone().try_acquire_owned().ok();
            while place.is_none() {
                open.close_the_longest_idle();
                place = timeout(PAUSE, room.clone().acquire_owned()).await.ok().and_then(Result::ok);
            }
            let (close, open, marked) = (CancellationToken::new(), open.clone(), open.clone());
            open.all().insert(number, (Some(Instant::now()), close.clone()));
            let talk =
                converse(stream, peer, router.clone(), move |is_idle| marked.set_idle(number, is_idle), drain.clone());
            tasks.spawn(async move {
                close.run_until_cancelled(talk).await;
                open.all().remove(&number);
                drop(place);
            });
        }
    };
    drain.run_until_cancelled(accept).await;
    drop(listener);
    tasks.close();
    tasks.wait().await;
}
