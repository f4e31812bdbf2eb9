//! Stands between clients and a broker, and loses the requests for one topic's configs when it is told to.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::ScratchBroker;
use super::listen::listen;

const DESCRIBE_CONFIGS: [u8; 2] = [0, 32];

#[derive(Clone, Default)]
pub struct Sieve {
    topic: Arc<Mutex<Option<String>>>,
    lost: Arc<AtomicUsize>,
}

impl Sieve {
    /// Has the broker send all its clients through it.
    pub async fn before(broker: &mut ScratchBroker) -> Self {
        let sieve = Self::default();
        let (server, shared) = (broker.bootstrap.clone(), sieve.clone());
        let address = listen(move |near| shared.clone().carry(near, server.clone()));
        broker.reconfigure("advertised.listeners", &format!("advertised.listeners=CLIENT://{address}")).await;
        broker.bootstrap = address.to_string();
        sieve
    }

    pub fn lose_configs_of(&self, topic: &str) {
        *self.topic.lock().unwrap() = Some(topic.into());
    }

    pub fn lost(&self) -> usize {
        self.lost.load(SeqCst)
    }

    async fn carry(self, mut near: TcpStream, server: String) -> std::io::Result<()> {
        let mut far = TcpStream::connect(server).await?;
        let ((mut requests, mut to_client), (mut answers, mut to_broker)) = (near.split(), far.split());
        let ask = async {
            loop {
                let size = requests.read_u32().await?;
                let mut request = vec![0; size as usize];
                requests.read_exact(&mut request).await?;
                let names = |topic: &String| String::from_utf8_lossy(&request).contains(topic);
                if request.starts_with(&DESCRIBE_CONFIGS) && self.topic.lock().unwrap().as_ref().is_some_and(names) {
                    self.lost.fetch_add(1, SeqCst);
                } else {
                    to_broker.write_all(&[&size.to_be_bytes(), &request[..]].concat()).await?;
                }
            }
        };
        tokio::select! {
            ended = ask => ended,
            ended = tokio::io::copy(&mut answers, &mut to_client) => ended.map(drop),
        }
    }
}
