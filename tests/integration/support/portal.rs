//! The real binary, serving with a database, a port and Kafka names of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;

use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

use super::api::{Api, http};
use super::process::Process;
use super::{Cluster, ScratchBroker, Session, eventually, free_port, stack, unique_id};

/// Ends its processes when dropped, and removes its database and every Kafka name that holds its id.
pub struct Portal {
    pub id: String,
    /// `http://127.0.0.1:PORT`.
    pub origin: String,
    binary: PathBuf,
    process: Option<Process>,
    /// By origin.
    replicas: BTreeMap<String, Process>,
    config: toml::Table,
    env: Vec<(String, String)>,
    shared_clusters: Vec<String>,
    has_connect: bool,
    tokens: Mutex<BTreeMap<String, String>>,
    dir: TempDir,
}

/// A portal that has not started yet.
pub struct Builder(Portal);

/// Adds TOML to a table. Tables merge, arrays of tables grow, and other values are replaced.
fn merge(into: &mut toml::Table, from: toml::Table) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(toml::Value::Table(old)), toml::Value::Table(new)) => merge(old, new),
            (Some(toml::Value::Array(old)), toml::Value::Array(new)) if new.first().is_some_and(|v| v.is_table()) => {
                old.extend(new);
            }
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

impl Builder {
    /// Serves these clusters of the stack, in place of `test-int` and `prod-int`.
    pub fn clusters(mut self, names: &[&str]) -> Self {
        let tables: Vec<_> = names.iter().map(|name| stack::cluster_config(name)).collect();
        self.0.config.insert("clusters".into(), tables.into());
        self.0.shared_clusters = names.iter().map(ToString::to_string).collect();
        self
    }

    /// Adds a scratch broker as a cluster that is otherwise like `test-int`.
    pub fn scratch(mut self, name: &str, broker: &ScratchBroker) -> Self {
        let mut table = stack::cluster_config("test-int");
        table.insert("name".into(), name.into());
        table.insert("bootstrap_servers".into(), broker.bootstrap.clone().into());
        self.0.config["clusters"].as_array_mut().unwrap().push(table.into());
        self
    }

    /// Merges TOML into the top level of the config.
    pub fn toml(mut self, text: &str) -> Self {
        merge(&mut self.0.config, text.parse().unwrap());
        self
    }

    /// Merges TOML into one cluster's table.
    pub fn cluster_toml(mut self, cluster: &str, text: &str) -> Self {
        merge(self.cluster_table(cluster), text.parse().unwrap());
        self
    }

    /// Gives `test-int` the stack's Connect worker, with these keys in place of the stack's.
    pub fn connect(mut self, text: &str) -> Self {
        let mut table = stack::connect_config();
        merge(&mut table, text.parse().unwrap());
        self.cluster_table("test-int").insert("connect".into(), vec![table].into());
        self.0.has_connect = true;
        self
    }

    /// Replaces how the portal connects to a cluster.
    pub fn connection(mut self, cluster: &str, text: &str) -> Self {
        self.cluster_table(cluster).insert("connection".into(), text.parse::<toml::Table>().unwrap().into());
        self
    }

    /// Scans every cluster added so far each second, for tests that wait for a scan.
    pub fn quick_scans(mut self) -> Self {
        for cluster in self.0.config["clusters"].as_array_mut().unwrap() {
            cluster["scan_interval"] = "1 second".into();
        }
        self
    }

    /// How long a request waits for Kafka before it answers "pending".
    pub fn wait(self, duration: &str) -> Self {
        self.toml(&format!("server.wait = {duration:?}"))
    }

    /// Has the portal reach Postgres through a relay.
    pub fn relayed(self) -> (Self, super::Relay) {
        let mut url = url::Url::parse(&self.0.database_url()).unwrap();
        let relay = super::Relay::to(format!("{}:{}", url.host_str().unwrap(), url.port().unwrap()));
        url.set_port(Some(relay.port)).unwrap();
        (self.toml(&format!("database.url = {:?}", url.as_str())), relay)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env.push((name.into(), value.into()));
        self
    }

    /// Runs another build than the one under test.
    pub fn binary(mut self, binary: &Path) -> Self {
        self.0.binary = binary.into();
        // The last release knows no such keys.
        for cluster in self.0.config["clusters"].as_array_mut().unwrap() {
            cluster.as_table_mut().unwrap().remove("messages");
        }
        self.0.config["server"].as_table_mut().unwrap().remove("secret_key");
        self
    }

    /// As [`Portal::name`], for names that the config must hold.
    pub fn name(&self, name: &str) -> String {
        self.0.name(name)
    }

    fn cluster_table(&mut self, name: &str) -> &mut toml::Table {
        let clusters = self.0.config["clusters"].as_array_mut().unwrap();
        let found = clusters.iter_mut().find(|cluster| cluster["name"].as_str() == Some(name));
        found.unwrap_or_else(|| panic!("this portal has no cluster {name}")).as_table_mut().unwrap()
    }

    /// Makes the database and the config file, but serves nothing until [`Portal::restart`].
    pub async fn prepare(self) -> Portal {
        stack::create_database(&self.0.database_name()).await;
        std::fs::write(self.0.config_path(), self.0.config.to_string()).unwrap();
        self.0
    }

    pub async fn start(self) -> Portal {
        let mut portal = self.prepare().await;
        portal.restart().await;
        portal
    }
}

impl Portal {
    pub fn builder() -> Builder {
        let address = format!("127.0.0.1:{}", free_port());
        let portal = Self {
            id: unique_id(),
            origin: format!("http://{address}"),
            binary: stack::binary(),
            process: None,
            replicas: BTreeMap::new(),
            config: stack::config(),
            env: Vec::new(),
            shared_clusters: Vec::new(),
            has_connect: false,
            tokens: Mutex::default(),
            dir: TempDir::new().unwrap(),
        };
        let (origin, database) = (&portal.origin, portal.database_url());
        let own = format!("server = {{ listen = {address:?}, public_url = {origin:?} }}\ndatabase.url = {database:?}");
        Builder(portal).toml(&own).wait("30 seconds").clusters(&["test-int", "prod-int"])
    }

    /// A portal for `test-int` and `prod-int`.
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    /// A Kafka name that no other test uses, and that is cleaned up: `orders` gives `t0123abcde-orders`.
    pub fn name(&self, name: &str) -> String {
        format!("{}-{name}", self.id)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn cluster_config(&self, name: &str) -> &toml::Value {
        let found = self.config["clusters"].as_array().unwrap().iter().find(|c| c["name"].as_str() == Some(name));
        found.unwrap_or_else(|| panic!("this portal has no cluster {name}"))
    }

    pub fn config_path(&self) -> PathBuf {
        self.dir.path().join("topicdesk.toml")
    }

    /// Changes the config file, for the next start.
    pub fn reconfigure(&mut self, change: impl FnOnce(&mut toml::Table)) {
        change(&mut self.config);
        std::fs::write(self.config_path(), self.config.to_string()).unwrap();
    }

    /// The one number that a query gives.
    pub async fn count(&self, query: &str) -> i64 {
        sqlx::query_scalar(sqlx::AssertSqlSafe(query.to_string())).fetch_one(&mut self.database().await).await.unwrap()
    }

    /// The binary, in the folder of this portal's `topicdesk.toml`.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(self.dir.path()).envs(self.env.iter().cloned());
        command
    }

    pub fn as_team(&self, team: &str) -> Api {
        self.with_token(&self.token(&["--team", team]))
    }

    pub fn as_admin(&self) -> Api {
        self.with_token(&self.token(&["--admin"]))
    }

    pub fn with_token(&self, token: &str) -> Api {
        Api::new(&self.origin, Some(token.into()))
    }

    pub fn without_token(&self) -> Api {
        Api::new(&self.origin, None)
    }

    fn token(&self, holder: &[&str]) -> String {
        self.tokens.lock().unwrap().entry(holder.join(" ")).or_insert_with(|| self.new_token(holder)).clone()
    }

    /// One more token, made with these arguments of `token create`.
    pub fn new_token(&self, arguments: &[&str]) -> String {
        let output = self.command().args(["token", "create", "--name", "tests"]).args(arguments).output().unwrap();
        assert!(output.status.success(), "token create: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_string()
    }

    /// A demo account, signed in through Keycloak.
    pub async fn sign_in(&self, account: &str) -> Session {
        let session = self.visitor();
        session.sign_in(account).await;
        session
    }

    /// Someone who has not signed in.
    pub fn visitor(&self) -> Session {
        Session::anonymous(&self.origin)
    }

    /// Ends the process with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Ends the process with SIGTERM.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.process.take().expect("the portal runs").terminate().await
    }

    /// Kills the process if it runs, and starts another on the same port and database.
    pub async fn restart(&mut self) {
        self.kill();
        self.process = Some(self.serve("topicdesk", &self.origin).await);
    }

    /// Starts another process on the same database, and returns its origin.
    pub async fn add_replica(&mut self) -> String {
        let port = free_port();
        let (name, origin) = (format!("replica-{port}"), format!("http://127.0.0.1:{port}"));
        let mut config = self.config.clone();
        config["server"]["listen"] = format!("127.0.0.1:{port}").into();
        std::fs::write(self.dir.path().join(format!("{name}.toml")), config.to_string()).unwrap();
        self.restart_replica(&origin).await;
        origin
    }

    /// As [`Self::kill`], for the first process or any replica.
    pub fn kill_replica(&mut self, origin: &str) {
        if origin == self.origin { self.kill() } else { drop(self.replicas.remove(origin)) }
    }

    /// As [`Self::restart`], for the first process or any replica.
    pub async fn restart_replica(&mut self, origin: &str) {
        if origin == self.origin {
            return self.restart().await;
        }
        self.kill_replica(origin);
        let port = origin.rsplit(':').next().unwrap();
        let replica = self.serve(&format!("replica-{port}"), origin).await;
        self.replicas.insert(origin.into(), replica);
    }

    async fn serve(&self, name: &str, origin: &str) -> Process {
        let log = self.dir.path().join(format!("{name}.log"));
        let mut process = Process::spawn(self.command().args(["serve", "--config", &format!("{name}.toml")]), &log);
        let http = http();
        eventually("the portal is ready", async || {
            process.assert_running();
            http.get(format!("{origin}/readyz")).send().await.is_ok_and(|answer| answer.status().is_success())
        })
        .await;
        process
    }

    /// All that the portal has logged, over every restart.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.dir.path().join("topicdesk.log")).unwrap_or_default()
    }

    fn database_name(&self) -> String {
        format!("test_{}", self.id)
    }

    pub fn database_url(&self) -> String {
        stack::database_url(&self.database_name())
    }

    pub async fn database(&self) -> PgConnection {
        PgConnection::connect(&self.database_url()).await.unwrap()
    }

    /// Runs SQL on the portal's database.
    pub async fn sql(&self, statements: &str) {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statements.to_string())).execute(&mut self.database().await).await.unwrap();
    }

    /// Takes a cluster's lead as another replica would, and does no work until the connection is dropped.
    /// Meanwhile the cluster counts as down, so that changes are answered as pending at once.
    pub async fn usurp(&self, cluster: &str) -> PgConnection {
        let evict = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_database d ON d.oid = database
            WHERE datname = current_database() AND locktype = 'advisory' AND (classid, objid) = (2, hashtext($1)::oid)";
        let mut db = self.database().await;
        eventually("the lock is taken", async || {
            sqlx::query(evict).bind(cluster).execute(&mut db).await.unwrap();
            sqlx::query_scalar("SELECT pg_try_advisory_lock(2, hashtext($1))")
                .bind(cluster)
                .fetch_one(&mut db)
                .await
                .unwrap()
        })
        .await;
        let mark_down = sqlx::query("UPDATE clusters SET error = 'It has no leader.' WHERE name = $1");
        mark_down.bind(cluster).execute(&mut db).await.unwrap();
        db
    }

    /// Waits until the workers have nothing left to do.
    pub async fn settle(&self) {
        let sql = "SELECT work::text FROM changes WHERE state = 'pending' ORDER BY id LIMIT 5";
        let mut db = self.database().await;
        super::eventually_ok("no change is pending", async || {
            let pending: Vec<String> = sqlx::query_scalar(sql).fetch_all(&mut db).await.unwrap();
            if pending.is_empty() { Ok(()) } else { Err(pending) }
        })
        .await;
    }
}

async fn remove_connectors_with(id: &str) -> reqwest::Result<()> {
    let all = format!("{}/connectors", stack::connect());
    for name in http().get(&all).send().await?.json::<Vec<String>>().await?.iter().filter(|name| name.contains(id)) {
        // A rebalance answers 409.
        while http().delete(format!("{all}/{name}")).send().await?.status() == 409 {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    }
    Ok(())
}

impl Drop for Portal {
    fn drop(&mut self) {
        self.kill();
        self.replicas.clear();
        let clean = async {
            if self.has_connect {
                remove_connectors_with(&self.id).await?;
            }
            for cluster in &self.shared_clusters {
                Cluster::named(cluster).remove_names_with(&self.id).await?;
            }
            anyhow::Ok(stack::drop_database(&self.database_name()).await?)
        };
        // On a thread of its own, since the test's runtime can't be blocked on from within.
        let cleaned = std::thread::scope(|scope| {
            let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
            scope.spawn(move || runtime()?.block_on(clean)).join()
        });
        if let Ok(Err(why)) = cleaned {
            eprintln!("could not clean up after {}: {why:#}", self.id);
        }
    }
}
