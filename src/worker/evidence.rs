//! Chains new audit rows, and starts the access reviews that are due. Runs on every replica.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::portal::{App, Result};

const PAUSE: Duration = Duration::from_secs(2);

async fn round(app: &App) -> Result<()> {
    while app.chain_audit().await? {}
    app.start_due_reviews().await
}

pub async fn run(app: App, stop: CancellationToken) {
    let work = async {
        loop {
            tokio::time::sleep(PAUSE).await;
            // A database error is logged where it is made, and the next round tries again.
            drop(round(&app).await);
        }
    };
    stop.run_until_cancelled(work).await;
}
