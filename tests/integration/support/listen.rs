//! A TCP server for the tests' go-betweens.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};

/// It runs on a thread of its own, since a test blocks its runtime while it runs a command.
pub fn listen<F: Future<Output: Send> + Send + 'static>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> SocketAddr {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let accept = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        while let Ok((near, _)) = listener.accept().await {
            tokio::spawn(serve(near));
        }
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(accept));
    address
}
