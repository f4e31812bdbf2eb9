//! Stands between the portal and a server, and can go silent as a broken network does: with no word to either end.

use std::sync::{Arc, Mutex};

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    silence: Arc<Mutex<CancellationToken>>,
}

impl Relay {
    /// It runs on a thread of its own, since a test blocks its runtime while it runs a command.
    pub fn to(server: String) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), silence: Arc::default() };
        let silence = relay.silence.clone();
        let serve = async move {
            let listener = TcpListener::from_std(listener).unwrap();
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut far, silence) = (TcpStream::connect(&server).await.unwrap(), silence.lock().unwrap().clone());
                [&near, &far].into_iter().for_each(|end| drop(end.set_nodelay(true)));
                tokio::spawn(async move {
                    if silence.run_until_cancelled(tokio::io::copy_bidirectional(&mut near, &mut far)).await.is_none() {
                        std::future::pending::<()>().await;
                    }
                });
            }
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        relay
    }

    /// Every connection so far stays open, and carries nothing more. New ones work.
    pub fn silence(&self) {
        std::mem::take(&mut *self.silence.lock().unwrap()).cancel();
    }
}
