//! A single broker of a test's own, which it may configure, stop and start.

use std::path::PathBuf;

use model::acl::{Acl, Pattern, Rule};
use tempfile::TempDir;

use super::process::Process;
use super::{Cluster, free_port, java, stack};

pub const CLUSTER_ID: &str = "c2NyYXRjaC1jbHVzdGVyIQ";
pub const STRANGERS_ID: &str = "YW5vdGhlci1jbHVzdGVyIQ";

/// Has the users and settings of the stack's brokers, and the portal's ACLs.
pub struct ScratchBroker {
    /// The SCRAM listener.
    pub bootstrap: String,
    process: Option<Process>,
    classpath: Vec<PathBuf>,
    java_options: Vec<String>,
    dir: TempDir,
}

#[derive(Default)]
pub struct Builder {
    listeners: Vec<(String, String, u16)>,
    properties: String,
    classpath: Vec<PathBuf>,
    java_options: Vec<String>,
    lacks_portal_acls: bool,
}

fn dev_file(name: &str) -> String {
    std::fs::read_to_string(stack::root().join("dev/kafka").join(name)).unwrap()
}

/// The ACLs that the docs say the portal needs, for any principal.
pub fn portal_acls(principal: &str) -> Vec<Acl> {
    let mut acls = Vec::new();
    for line in dev_file("portal-acls.txt").to_lowercase().lines().filter(|line| line.starts_with("user:")) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let rule = |op: &&str| Rule::allow(op.parse().unwrap(), words[1].parse().unwrap(), Pattern::Literal, words[2]);
        acls.extend(words[3..].iter().map(|operation| rule(operation).of(principal)));
    }
    acls
}

impl Builder {
    /// Adds lines to `server.properties`. A later line wins.
    pub fn properties(mut self, lines: &str) -> Self {
        self.properties += &format!("{lines}\n");
        self
    }

    pub fn listener(mut self, name: &str, protocol: &str, port: u16) -> Self {
        self.listeners.push((name.into(), protocol.into(), port));
        self
    }

    pub fn jar(mut self, path: PathBuf) -> Self {
        self.classpath.push(path);
        self
    }

    pub fn java_option(mut self, option: &str) -> Self {
        self.java_options.push(option.into());
        self
    }

    pub fn without_authorizer(mut self) -> Self {
        self.lacks_portal_acls = true;
        self.properties("authorizer.class.name=")
    }

    /// As on MSK: a name with no ACL is open to all, and there is no ACL yet.
    pub fn open_to_all(mut self) -> Self {
        self.lacks_portal_acls = true;
        self.properties("allow.everyone.if.no.acl.found=true")
    }

    pub async fn start(self) -> ScratchBroker {
        let (port, controller) = (free_port(), free_port());
        let this = self.listener("CLIENT", "SASL_PLAINTEXT", port);
        let each = |show: fn(&(String, String, u16)) -> String| this.listeners.iter().map(show).collect::<Vec<_>>();
        let addresses = each(|(name, _, port)| format!("{name}://127.0.0.1:{port}")).join(",");
        let protocols = each(|(name, protocol, _)| format!("{name}:{protocol}")).join(",");
        let properties = format!(
            "{}\nnode.id=1\nprocess.roles=broker,controller\ncontroller.quorum.voters=1@127.0.0.1:{controller}\n\
             listeners={addresses},CONTROLLER://127.0.0.1:{controller}\nadvertised.listeners={addresses}\n\
             listener.security.protocol.map={protocols},CONTROLLER:PLAINTEXT\n\
             offsets.topic.replication.factor=1\ntransaction.state.log.replication.factor=1\n\
             share.coordinator.state.topic.replication.factor=1\n{}",
            dev_file("server.properties"),
            this.properties
        );
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join("server.properties"), properties).unwrap();

        let bootstrap = format!("127.0.0.1:{port}");
        let mut broker =
            ScratchBroker { bootstrap, process: None, classpath: this.classpath, java_options: this.java_options, dir };
        broker.format(CLUSTER_ID).await;
        broker.resume().await;
        if !this.lacks_portal_acls {
            broker.cluster().add_acls(&portal_acls("User:topicdesk")).await;
        }
        broker
    }
}

impl ScratchBroker {
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub async fn start() -> Self {
        Self::builder().start().await
    }

    /// Starts one more broker in this one's cluster. It runs until the result is dropped.
    pub async fn add_broker(&self, id: i32) -> Self {
        let (dir, bootstrap) = (TempDir::new().unwrap(), format!("127.0.0.1:{}", free_port()));
        let address = format!("CLIENT://{bootstrap}");
        let shared = std::fs::read_to_string(self.dir.path().join("server.properties")).unwrap();
        let own = format!(
            "node.id={id}\nprocess.roles=broker\nlisteners={address}\nadvertised.listeners={address}\nlog.dirs=data\n"
        );
        std::fs::write(dir.path().join("server.properties"), format!("{shared}\n{own}")).unwrap();
        // All that formatting a broker writes, without the seconds that Kafka's tool takes.
        std::fs::create_dir(dir.path().join("data")).unwrap();
        std::fs::write(
            dir.path().join("data/meta.properties"),
            format!("version=1\nnode.id={id}\ncluster.id={CLUSTER_ID}\n"),
        )
        .unwrap();
        let mut broker =
            Self { bootstrap, process: None, classpath: self.classpath.clone(), java_options: Vec::new(), dir };
        broker.resume().await;
        broker
    }

    pub fn cluster(&self) -> Cluster {
        Cluster::at(&self.bootstrap)
    }

    /// The records of the controller's log as they are on disk. They hold every config that was ever set.
    pub fn metadata_log(&self) -> String {
        let files = self.dir.path().join("data/__cluster_metadata-0").read_dir().unwrap().flatten().map(|f| f.path());
        let segments = files.filter(|path| path.extension().is_some_and(|ending| ending == "log"));
        segments.map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()).collect()
    }

    async fn format(&self, id: &str) {
        let mut format = java::command("kafka.tools.StorageTool", &self.classpath);
        format.current_dir(self.dir.path()).args(["format", &format!("--cluster-id={id}"), "-c", "server.properties"]);
        format.args(["--add-scram", "SCRAM-SHA-512=[name=admin,password=dev-only-admin]"]);
        format.args(["--add-scram", "SCRAM-SHA-512=[name=topicdesk,password=dev-only-portal]"]);
        java::run(format).await.unwrap_or_else(|printed| panic!("can't format the broker's storage: {printed}"));
    }

    /// Starts over on the same ports with no data, as a cluster with the same id that lets the portal in.
    pub async fn wipe(&mut self) {
        self.process = None;
        std::fs::remove_dir_all(self.dir.path().join("data")).unwrap();
        self.format(CLUSTER_ID).await;
        self.resume().await;
        self.cluster().add_acls(&portal_acls("User:topicdesk")).await;
    }

    /// Puts its data aside, and serves an empty cluster with another id on the same ports. That one lets the portal in too.
    pub async fn swap(&mut self) {
        self.process = None;
        std::fs::rename(self.dir.path().join("data"), self.dir.path().join("aside")).unwrap();
        self.format(STRANGERS_ID).await;
        self.resume().await;
        self.cluster().add_acls(&portal_acls("User:topicdesk")).await;
    }

    pub async fn swap_back(&mut self) {
        self.process = None;
        std::fs::remove_dir_all(self.dir.path().join("data")).unwrap();
        std::fs::rename(self.dir.path().join("aside"), self.dir.path().join("data")).unwrap();
        self.resume().await;
    }

    pub async fn stop(&mut self) {
        self.process.take().expect("the broker runs").terminate().await;
    }

    /// Starts it again with more lines in `server.properties`, and without those that begin with `dropped`.
    pub async fn reconfigure(&mut self, dropped: &str, lines: &str) {
        self.stop().await;
        let path = self.dir.path().join("server.properties");
        let old = std::fs::read_to_string(&path).unwrap();
        let kept = Vec::from_iter(old.lines().filter(|line| !line.starts_with(dropped)).chain([lines]));
        std::fs::write(path, kept.join("\n")).unwrap();
        self.resume().await;
    }

    /// Ends the broker with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Leaves the broker's connections open, and has it answer none until [`Self::thaw`].
    pub fn freeze(&mut self) {
        self.process.as_mut().expect("the broker runs").signal("STOP");
    }

    pub fn thaw(&mut self) {
        self.process.as_mut().expect("the broker runs").signal("CONT");
    }

    /// Starts the broker on the ports and data that it had.
    pub async fn resume(&mut self) {
        let mut command = java::command("kafka.Kafka", &self.classpath);
        command
            .current_dir(self.dir.path())
            .arg("server.properties")
            .env("JDK_JAVA_OPTIONS", self.java_options.join(" "));
        let process = self.process.insert(Process::spawn(&mut command, &self.dir.path().join("broker.log")));
        process.wait_for_line("Kafka Server started").await;
    }
}
