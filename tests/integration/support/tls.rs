//! A certificate authority of a test's own, made with openssl.

use std::process::Command;

use tempfile::TempDir;

pub struct Authority {
    dir: TempDir,
}

/// The paths of PEM files.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        let authority = Self { dir: TempDir::new().unwrap() };
        authority.make("ca", "/CN=Test authority", &["-nodes"]);
        authority
    }

    pub fn certificate(&self) -> String {
        self.path("ca.crt")
    }

    /// Good for a client, and for a server on 127.0.0.1.
    pub fn issue(&self, file: &str, subject: &str, key_password: Option<&str>) -> Identity {
        let password = key_password.map(|password| format!("pass:{password}"));
        let mut options = password.as_ref().map_or(vec!["-nodes"], |password| vec!["-passout", password]);
        options.extend(["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]);
        options.extend(["-addext", "basicConstraints=critical,CA:FALSE"]);
        self.make(file, subject, &options)
    }

    /// A broker's settings for TLS listeners that trust this authority.
    pub fn broker_properties(&self) -> String {
        let Identity { certificate, key } = self.issue("broker", "/CN=broker", None);
        let store = self.path("broker.pem");
        std::fs::write(&store, [key, certificate].map(|path| std::fs::read(path).unwrap()).concat()).unwrap();
        format!(
            "ssl.keystore.type=PEM\nssl.keystore.location={store}\nssl.truststore.type=PEM\nssl.truststore.location={}",
            self.certificate()
        )
    }

    fn make(&self, file: &str, subject: &str, options: &[&str]) -> Identity {
        let identity =
            Identity { certificate: self.path(&format!("{file}.crt")), key: self.path(&format!("{file}.key")) };
        let mut command = Command::new("openssl");
        command.args(["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-days", "2"]);
        command.args(["-subj", subject, "-out", &identity.certificate, "-keyout", &identity.key]).args(options);
        let output = command.current_dir(self.dir.path()).output().expect("openssl is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        identity
    }

    fn path(&self, file: &str) -> String {
        self.dir.path().join(file).display().to_string()
    }
}
