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
        authority.make("ca", "/CN=Test authority", &[]);
        authority
    }

    pub fn certificate(&self) -> String {
        self.path("ca.crt")
    }

    /// Good for a client, and for a server on 127.0.0.1.
    pub fn issue(&self, file: &str, subject: &str, key_password: Option<&str>) -> Identity {
        let (address, leaf) = ("subjectAltName=IP:127.0.0.1", "basicConstraints=critical,CA:FALSE");
        let identity =
            self.make(file, subject, &["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", address, "-addext", leaf]);
        let Some(password) = key_password else { return identity };
        let (key, password) = (self.path(&format!("{file}.p8")), format!("pass:{password}"));
        self.openssl(&["pkcs8", "-topk8", "-v2", "des3", "-in", &identity.key, "-out", &key, "-passout", &password]);
        Identity { key, ..identity }
    }

    /// What `openssl x509 -req` makes: X.509 v1, with a common name alone.
    pub fn issue_plainly(&self, file: &str, subject: &str) -> Identity {
        let (certificate, key) = (self.path(&format!("{file}.crt")), self.path(&format!("{file}.key")));
        self.openssl(&[
            "req", "-new", "-nodes", "-newkey", "rsa:2048", "-subj", subject, "-out", "csr", "-keyout", &key,
        ]);
        self.openssl(&[
            "x509",
            "-req",
            "-in",
            "csr",
            "-CA",
            "ca.crt",
            "-CAkey",
            "ca.key",
            "-days",
            "2",
            "-out",
            &certificate,
        ]);
        Identity { certificate, key }
    }

    /// A broker's settings for TLS listeners that trust this authority.
    pub fn broker_properties(&self) -> String {
        self.properties_with(self.issue("broker", "/CN=broker", None))
    }

    pub fn properties_with(&self, Identity { certificate, key }: Identity) -> String {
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
        let mut arguments = vec!["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"];
        arguments.extend(["-days", "2", "-subj", subject, "-out", &identity.certificate, "-keyout", &identity.key]);
        self.openssl(&[&arguments, options].concat());
        identity
    }

    fn openssl(&self, arguments: &[&str]) {
        let output = Command::new("openssl").args(arguments).current_dir(self.dir.path()).output();
        let output = output.expect("openssl is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn path(&self, file: &str) -> String {
        self.dir.path().join(file).display().to_string()
    }
}
