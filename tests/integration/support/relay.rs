//! Stands between the portal and a server, and can go silent as a broken network does: with no word to either end.

use std::sync::{Arc, Mutex};

use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::listen::listen;

#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    silence: Arc<Mutex<CancellationToken>>,
}

impl Relay {
    pub fn to(server: String) -> Self {
        let silence = Arc::<Mutex<CancellationToken>>::default();
        let shared = silence.clone();
        let address = listen(move |mut near| {
            let (server, silence) = (server.clone(), shared.lock().unwrap().clone());
            async move {
                let mut far = TcpStream::connect(server).await.unwrap();
                [&near, &far].into_iter().for_each(|end| drop(end.set_nodelay(true)));
                if silence.run_until_cancelled(tokio::io::copy_bidirectional(&mut near, &mut far)).await.is_none() {
                    std::future::pending::<()>().await;
                }
            }
        });
        Self { port: address.port(), silence }
    }

    /// Every connection so far stays open, and carries nothing more. New ones work.
    pub fn silence(&self) {
        std::mem::take(&mut *self.silence.lock().unwrap()).cancel();
    }
}
