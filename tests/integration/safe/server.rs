//! Strangers can't fill the process's files or the database, and stopping it is clean.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::on_test_int;
use crate::support::*;

#[tokio::test]
async fn idle_connections_give_way_to_new_ones_and_are_closed_in_time() {
    let portal = Portal::builder().clusters(&["test-int"]).prepare().await;
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -n 256 && exec \"$0\" serve --config \"$1\""])
        .arg(stack::binary())
        .arg(portal.config_path());
    let log = portal.config_path().with_extension("log");
    let mut server = process::Process::spawn(&mut limited, &log);
    server.wait_for_line("listening").await;
    let (address, mut idle) = (portal.origin.trim_start_matches("http://").to_string(), Vec::new());
    for n in 0..400 {
        let mut stream = TcpStream::connect(&address).await.unwrap();
        let said: &[u8] =
            [&b""[..], b"GET /healthz HTTP/1.1\r\nHost: a", b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"][n % 3];
        stream.write_all(said).await.unwrap();
        idle.push(stream);
    }
    portal.visitor().get("/healthz").await.expect(200, "ok");
    portal.team("payments", "test-int").topic("orders").await;
    for mut stream in idle {
        let closed = tokio::time::timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await;
        assert!(closed.is_ok(), "an idle connection was never closed");
    }
}

#[tokio::test]
async fn starting_a_sign_in_writes_nothing() {
    let portal = on_test_int().await;
    for _ in 0..20 {
        assert_eq!(portal.visitor().send(reqwest::Method::GET, "/auth/sign-in", &[]).await.status, 303);
    }
    assert_eq!(portal.count("SELECT (SELECT count(*) FROM sign_in_attempts) + count(*) FROM sessions").await, 0);
}

#[tokio::test]
async fn sigterm_stops_busy_leaders_without_a_panic() {
    let mut portal = Portal::builder().clusters(&["test-int", "test-ext", "prod-ext"]).quick_scans().prepare().await;
    for _ in 0..8 {
        portal.restart().await;
        portal.admin("test-int").scan().await;
        assert!(portal.terminate().await.success());
    }
    assert!(!portal.log().contains("panicked"), "{}", portal.log());
}
