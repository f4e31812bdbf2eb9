//! Headless Chromium, driven as a person would: by the words on links, buttons and labels.

use std::process::Command;

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::json;
use std::path::PathBuf;
use tempfile::TempDir;

use super::process::Process;
use super::{Portal, eventually, eventually_ok, free_port};

pub struct Browser {
    pub client: Client,
    origin: String,
    _driver: Process,
    dir: TempDir,
}

impl Browser {
    pub async fn open(portal: &Portal) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}")).env("TMPDIR", dir.path());
        let mut driver = Process::spawn(&mut command, &dir.path().join("chromedriver.log"));
        driver.wait_for_line("started successfully").await;
        // Over a pipe, Chromium ends with its driver, also when a test fails. Its sandbox refuses to run as root.
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--remote-debugging-pipe",
            "--window-size=1280,1000",
        ];
        let capabilities = [("goog:chromeOptions".to_string(), json!({ "args": args, "prefs": {"download.default_directory": dir.path(), "profile.default_content_setting_values.automatic_downloads": 1} }))].into_iter().collect();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let client = builder.capabilities(capabilities).connect(&format!("http://127.0.0.1:{port}")).await.unwrap();
        Self { client, origin: portal.origin.clone(), _driver: driver, dir }
    }

    /// Signs a demo account in through Keycloak, after signing out whoever was there.
    pub async fn sign_in(&self, account: &str) {
        if self.client.current_url().await.unwrap().as_str().starts_with(&self.origin) {
            self.go("/account").await;
            self.press("Sign out").await;
        }
        self.go("/").await;
        self.css("#username").await.send_keys(account).await.unwrap();
        self.css("#password").await.send_keys(account).await.unwrap();
        self.follow(self.css("#kc-login").await).await;
        self.sees(account).await;
    }

    pub async fn go(&self, path: &str) {
        self.client.goto(&format!("{}{path}", self.origin)).await.unwrap();
    }

    /// Presses the link or button with this text, and waits for the next page.
    pub async fn press(&self, words: &str) {
        self.follow(
            self.xpath(&format!("(//main//a | //main//button[not(@aria-hidden)])[normalize-space() = \"{words}\"]"))
                .await,
        )
        .await;
    }

    /// Saves the file that a link offers under this name.
    pub async fn download(&self, name: &str) -> PathBuf {
        let link = self.css(&format!("a[download='{name}']")).await;
        self.client.execute("arguments[0].closest('details').open = true", vec![json!(link)]).await.unwrap();
        self.click(link).await;
        let file = self.dir.path().join(name);
        eventually(&format!("{name} is saved"), async || file.metadata().is_ok_and(|saved| saved.len() > 0)).await;
        file
    }

    /// Types keys into whatever has the focus.
    pub async fn keys(&self, keys: &str) {
        self.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    }

    /// Presses Tab until the focus is on what has this text or label.
    pub async fn tab_to(&self, words: &str) {
        let name = "const e = document.activeElement; return e == document.body ? '' : (e.labels?.[0] ?? e).textContent.trim() || e.ariaLabel || ''";
        for _ in 0..120 {
            let tab = KeyActions::new("keyboard".into())
                .then(KeyAction::Down { value: Key::Tab.into() })
                .then(KeyAction::Up { value: Key::Tab.into() });
            self.client.perform_actions(tab).await.unwrap();
            if self.client.execute(name, vec![]).await.unwrap().as_str().unwrap().starts_with(words) {
                return;
            }
        }
        panic!("Tab doesn't reach {words:?} on {}", self.text("main").await);
    }

    /// Replaces the text of the field with this label.
    pub async fn fill(&self, label: &str, text: &str) {
        let field = self.field(label).await;
        field.clear().await.unwrap();
        field.send_keys(text).await.unwrap();
    }

    pub async fn select(&self, label: &str, value: &str) {
        self.field(label).await.select_by_value(value).await.unwrap();
    }

    pub async fn text(&self, css: &str) -> String {
        self.css(css).await.text().await.unwrap()
    }

    /// Waits until the page says `words`.
    pub async fn sees(&self, words: &str) {
        eventually_ok(&format!("the page says {words:?}"), async || {
            let text = self.css("body").await.text().await.unwrap_or_default();
            if text.contains(words) { Ok(()) } else { Err(text) }
        })
        .await;
    }

    pub async fn css(&self, css: &str) -> Element {
        self.find(Locator::Css(css)).await
    }

    async fn xpath(&self, path: &str) -> Element {
        self.find(Locator::XPath(path)).await
    }

    async fn field(&self, label: &str) -> Element {
        self.xpath(&format!("//*[@id = //label[starts-with(normalize-space(), \"{label}\")]/@for]")).await
    }

    async fn find(&self, locator: Locator<'_>) -> Element {
        eventually_ok(&format!("the page has {locator:?}"), async || match self.client.find(locator).await {
            Ok(element) => Ok(element),
            Err(_) => Err(self.client.execute("return document.body?.innerText", vec![]).await),
        })
        .await
    }

    /// The driver would scroll it under the bar at the top.
    pub async fn click(&self, element: Element) {
        self.client.execute("arguments[0].scrollIntoView({block: 'center'})", vec![json!(element)]).await.unwrap();
        element.click().await.unwrap();
    }

    async fn follow(&self, element: Element) {
        self.client.execute("window.left = true", vec![]).await.unwrap();
        self.click(element).await;
        eventually("the next page has loaded", async || {
            let loaded = self.client.execute("return !window.left && document.readyState == 'complete'", vec![]).await;
            loaded.is_ok_and(|loaded| loaded == true)
        })
        .await;
    }
}
