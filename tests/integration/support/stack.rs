//! Finds the development stack, and makes databases on its Postgres.

use std::net::TcpStream;
use std::path::{Path, PathBuf};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

const HINT: &str = "The development stack is not running. Run the tests with scripts/test, which starts it.";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The build that a variable names. The path is made absolute, since commands run in folders of their own.
pub fn binary_in(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty())?;
    Some(std::fs::canonicalize(&path).unwrap_or_else(|why| panic!("{variable} is {path:?}: {why}")))
}

/// The binary under test: `TOPICDESK_TEST_BINARY`, or else this build's.
pub fn binary() -> PathBuf {
    binary_in("TOPICDESK_TEST_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_topicdesk").into())
}

/// A file that `scripts/stack up` writes.
pub fn file(name: &str) -> PathBuf {
    let path = root().join(".stack").join(name);
    assert!(path.exists(), "{HINT} ({} is missing)", path.display());
    path
}

/// The stack's own portal config.
pub fn config() -> toml::Table {
    std::fs::read_to_string(file("topicdesk.toml")).unwrap().parse().unwrap()
}

/// The `[[clusters]]` table of one of the stack's clusters, without Kafka Connect.
pub fn cluster_config(name: &str) -> toml::Table {
    let config = config();
    let found = config["clusters"].as_array().unwrap().iter().find(|cluster| cluster["name"].as_str() == Some(name));
    let mut table = found.unwrap_or_else(|| panic!("the stack has no cluster {name}")).as_table().unwrap().clone();
    table.remove("connect");
    table
}

/// The `[[clusters.connect]]` table of `test-int`.
pub fn connect_config() -> toml::Table {
    config()["clusters"][0]["connect"][0].as_table().unwrap().clone()
}

/// The Connect worker, which all tests share.
pub fn connect() -> String {
    connect_config()["url"].as_str().unwrap().into()
}

/// Keycloak's realm.
pub fn issuer() -> String {
    config()["oidc"]["issuer"].as_str().unwrap().into()
}

pub fn require(address: &str) {
    assert!(TcpStream::connect(address).is_ok(), "{HINT} (nothing listens on {address})");
}

pub fn database_url(name: &str) -> String {
    let mut url = Url::parse(config()["database"]["url"].as_str().unwrap()).unwrap();
    require(&format!("{}:{}", url.host_str().unwrap(), url.port().unwrap()));
    url.set_path(name);
    url.into()
}

async fn execute(statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(&database_url("postgres")).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}

pub async fn create_database(name: &str) {
    execute(format!("CREATE DATABASE {name}")).await.unwrap();
}

pub async fn drop_database(name: &str) -> sqlx::Result<()> {
    execute(format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)")).await
}

/// The schema registry, which all tests share.
pub fn registry() -> String {
    std::fs::read_to_string(file("registry.url")).unwrap().trim().into()
}

/// One tool's fixtures. Where they are absent a test says that it skips, and in CI it fails.
pub fn fixtures(tool: &str) -> Option<PathBuf> {
    let folder = root().join("../shared/fixtures").join(tool);
    if !folder.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {}", folder.display());
        eprintln!("skipped: {} is absent", folder.display());
    }
    folder.canonicalize().ok()
}
