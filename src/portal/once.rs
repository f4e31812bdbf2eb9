//! Lets a write that is sent twice act once, whichever replica each copy reaches.

use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
pub use store::write_keys::Answer;
use store::write_keys::{self, Earlier};
use tokio::time::{sleep, timeout};

use super::{App, Error, Result};

/// How often a write that runs says so.
const PULSE: Duration = Duration::from_secs(5);
/// How long a copy waits for the first to end.
const PATIENCE: Duration = Duration::from_secs(45);

pub struct Key {
    hash: Vec<u8>,
    /// Of what is asked for.
    fingerprint: Vec<u8>,
    request_id: String,
}

fn hash(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().fold(Sha256::new(), |all, part| all.chain_update(Sha256::digest(part))).finalize().to_vec()
}

impl Key {
    pub fn new(key: &[&[u8]], asked: &[&[u8]], request_id: String) -> Self {
        Self { hash: hash(key), fingerprint: hash(asked), request_id }
    }
}

impl App {
    /// `None` if this is the first write with the key, which must then go through [`Self::run_once`].
    pub async fn answer_before(&self, key: &Key) -> Result<Option<Answer>> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let mut db = self.db().await?;
            if write_keys::claim(&mut db, &key.hash, &key.fingerprint, &key.request_id).await? {
                return Ok(None);
            }
            match write_keys::earlier(&mut db, &key.hash, 4 * PULSE).await? {
                Some(earlier) if earlier.fingerprint != key.fingerprint => {
                    return Err(Error::invalid(
                        "Idempotency-Key",
                        "This key was used for another request. Make a new one.",
                    ));
                }
                Some(Earlier { answer: Some(answer), .. }) => return Ok(Some(answer)),
                Some(Earlier { is_abandoned: true, request_id, .. }) => {
                    if !write_keys::free_if_idle(&mut db, &key.hash, &request_id).await? {
                        let why = format!("This was carried out as the request {request_id}, whose answer was lost.");
                        return Err(Error::conflict(format!("{why} Nothing was done again.")));
                    }
                }
                Some(_) | None => {}
            }
            drop(db);
            sleep(Duration::from_millis(100)).await;
        }
        Err(Error::conflict("This was sent before, and is still being carried out. Nothing was done again."))
    }

    /// Runs the first write with a key. `answer` gives what a copy gets, and whether it gets that even if the write has
    /// changed nothing. Otherwise a copy of such a write runs as any other.
    pub async fn run_once<T>(
        &self,
        key: Key,
        write: impl Future<Output = T>,
        answer: impl FnOnce(&T) -> (Answer, bool),
    ) -> T {
        let Key { hash, request_id, .. } = &key;
        let pulse = async {
            loop {
                sleep(PULSE).await;
                let note = async { write_keys::note(&mut *self.pool.acquire().await?, hash, request_id, None).await };
                let _ = timeout(PULSE, note).await;
            }
        };
        let ended = tokio::select! {
            ended = write => ended,
            never = pulse => never,
        };
        let (answer, is_kept) = answer(&ended);
        let keep = async {
            let db = &mut *self.db().await?;
            if is_kept || !write_keys::free_if_idle(db, hash, request_id).await? {
                write_keys::note(db, hash, request_id, Some(&answer)).await?;
            }
            Result::Ok(())
        };
        // The caller gets its answer whatever becomes of this, and the audit log then decides for a copy.
        let _ = timeout(PULSE, keep).await;
        ended
    }
}
