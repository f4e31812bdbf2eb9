//! Each limit on input, at it and just beyond it, with memory capped and the portal answering throughout.

use std::path::Path;

use reqwest::Method;

use crate::support::cli::Ran;
use crate::support::*;

/// Makes an input of a given size.
type OfSize<'a, T> = &'a dyn Fn(usize) -> T;

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("n{n}")).collect()
}

fn map_of(count: usize, value: &Value) -> Value {
    Value::Object(names(count).into_iter().map(|name| (name, value.clone())).collect())
}

/// A script that runs the binary with 1.5 GB of memory.
pub fn capped() -> tempfile::TempPath {
    let script = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let text = format!("#!/bin/sh\nulimit -d 1500000\nexec '{}' \"$@\"\n", stack::binary().display());
    // Through a shell, since a file that a thread of ours has open for writing can't be run.
    let write = ["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\"", script.to_str().unwrap(), &text];
    assert!(std::process::Command::new("sh").args(write).status().unwrap().success());
    script
}

/// Fails if `/healthz` ever doesn't answer while the work goes on.
pub async fn while_healthy<T>(portal: &Portal, work: impl Future<Output = T>) -> T {
    let watch = async {
        loop {
            assert_eq!(portal.visitor().get("/healthz").await.status, 200);
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        done = work => done,
        never = watch => never,
    }
}

async fn validate(binary: &Path, text: &str) -> Ran {
    let cli = Cli::offline().binary(binary);
    cli.write("a.yaml", text);
    cli.run("validate -f a.yaml").await
}

#[tokio::test]
async fn a_file_is_read_at_each_limit_and_refused_beyond_it() {
    let binary = capped();
    let comment = |bytes: usize| format!("#{}\n", " ".repeat(bytes - 2));
    let aliases = |n: usize| {
        let thousands = each(n / 1000, |_| "*a".into());
        format!(
            "x-a: &a [&b {}]\nx-b: [{thousands}]\nx-c: [{}]",
            each(999, |_| "v".into()),
            each(n % 1000, |_| "*b".into())
        )
    };
    let topic = |settings: String| format!("topics: {{t: {{{settings}}}}}");
    let files: [(usize, &str, OfSize<String>); 11] = [
        (8 << 20, "limit of 8.0 MiB", &comment),
        (32, "limit of 32 levels", &|n| format!("x-a: {}{}", "[".repeat(n - 1), "]".repeat(n - 1))),
        (500_000, "limit of 500000 values", &aliases),
        (20, "1 to 20 environments", &|n| format!("environments: [{}]", names(n).join(", "))),
        (1000, "limit of 1000 prefixes", &|n| format!("ignore: [{}]", names(n).join(", "))),
        (249, "limit is 249", &|n| format!("topics: {{{}: }}", "t".repeat(n))),
        (9000, "1 to 9000", &|n| topic(format!("partitions: {n}"))),
        (100, "at most 100 configs", &|n| topic(format!("configs: {{{}}}", each(n, |n| format!("vendor.{n}: a"))))),
        (2000, "limit is 2000", &|n| topic(format!("description: {}", "é".repeat(n)))),
        (512, "limit is 512", &|n| topic(format!("consumers: {}", "u".repeat(n)))),
        (256 << 10, "limit of 256.0 KiB", &|n| {
            topic(format!("schemas: {{value: {{text: '\"int\"{}'}}}}", " ".repeat(n - 5)))
        }),
    ];
    for (limit, words, file) in files {
        validate(&binary, &file(limit)).await.exits(0);
        validate(&binary, &file(limit + 1)).await.fails_with(words);
    }

    let cli = Cli::offline().binary(&binary);
    cli.write("two/a.yaml", &comment(4 << 20));
    cli.write("two/b.yaml", &comment(4 << 20));
    cli.run("validate -f two").await.exits(0);
    cli.write("two/c.yaml", "\n");
    cli.run("validate -f two").await.fails_with("together are over the limit");
    names(5000).iter().for_each(|name| cli.write(&format!("many/{name}.yaml"), ""));
    cli.run("validate -f many").await.exits(0);
    cli.write("many/more.yaml", "");
    cli.run("validate -f many").await.fails_with("limit of 5000 files");
    for (bytes, words) in [(1 << 20, "missing field"), ((1 << 20) + 1, "larger than 1 MiB")] {
        cli.write("topicdesk.toml", &comment(bytes));
        cli.run("doctor").await.fails_with(words);
    }
}

#[tokio::test]
async fn files_expand_to_a_million_things_and_no_further() {
    let (binary, words) = (capped(), "expand to more than the limit of 1000000");
    let native = |consumers: usize, more: &str| {
        let topics = each(1000, |n| format!("t{n}: {{consumers: *c}}"));
        format!(
            "environments: [{}]\nx-c: &c [{}]\ntopics: {{{topics}{more}}}",
            names(20).join(", "),
            names(consumers).join(", ")
        )
    };
    assert!(validate(&binary, &native(49, "")).await.exits(0).contains("20000 topics, 0 users and 980000 grants"));
    validate(&binary, &native(49, ", more: {environments: n19}")).await.fails_with(words);
    validate(&binary, &native(400, "")).await.fails_with(words);

    let (topics, consumers) =
        (each(5000, |n| format!("{{name: t{n}}}")), each(5000, |n| format!("{{principal: 'User:{n}'}}")));
    let descriptor = format!("context: c\nprojects: [{{name: p, topics: [{topics}], consumers: [{consumers}]}}]");
    validate(&binary, &descriptor).await.fails_with(words);
}

#[tokio::test]
async fn properties_and_templates_that_double_a_value_on_every_line_are_refused() {
    let binary = capped();
    let cli = Cli::offline().binary(&binary);
    cli.write("d.yaml", "context: c\nprojects: [{name: p, topics: [{name: t}]}]");
    for doublings in [2, 40] {
        let lines: String = (0..doublings).map(|n| format!("a{} = ${{a{n}}}${{a{n}}}\n", n + 1)).collect();
        cli.write("a.conf", &format!("a0 = xxxxxxxxxx\n{lines}"));
        let template = "{% set a = [a, a] %}".repeat(doublings) + "{% if a|string %}{% endif %}";
        cli.write("a.properties", &format!("topology.topic.prefix.format={template}{{{{topic}}}}"));
        for config in ["a.conf", "a.properties"] {
            for command in ["julie --validate --topology d.yaml --clientConfig", "validate -f d.yaml --julie-config"] {
                let ran = cli.run(&format!("{command} {config}")).await;
                if doublings == 2 {
                    ran.exits(0)
                } else {
                    ran.fails_with("than the limit of")
                };
            }
        }
    }
}

#[tokio::test]
async fn hocon_expands_to_eight_mebibytes_and_no_further() {
    let binary = capped();
    let cli = Cli::offline().binary(&binary);
    cli.write("d.yaml", "context: c\nprojects: [{name: p, topics: [{name: t}]}]");
    let (part, frame) = ("x".repeat(1 << 20), r#"{"a":"","b":"","c":""}"#.len());
    let expanding_to =
        |bytes: usize| format!("a = {part}\nb = {}\nc = {}", "${a}".repeat(6), "x".repeat(bytes - frame - (7 << 20)));
    cli.write("a.conf", &expanding_to(8 << 20));
    cli.run("validate -f d.yaml --julie-config a.conf").await.exits(0);
    cli.write("a.conf", &expanding_to((8 << 20) + 1));
    cli.run("validate -f d.yaml --julie-config a.conf").await.fails_with("more than the limit of 8 MiB");
}

#[tokio::test]
async fn a_call_is_answered_at_each_limit_and_refused_beyond_it() {
    let binary = capped();
    let portal = Portal::builder().clusters(&["test-int"]).binary(&binary).start().await;
    while_healthy(&portal, calls(&portal)).await;
}

async fn calls(portal: &Portal) {
    let (admin, payments) = (portal.admin("test-int"), portal.team("payments", "test-int"));
    let topic = |more: Value| {
        provider::overlay(json!({"name": portal.name("t"), "team": "payments", "environments": ["dev"]}), &more)
    };
    let (user, long) = (payments.user("app").await, |n: usize| format!("{:x<n$}", portal.id));
    let grant = |grant: Value| json!({"principal": user.principal, "grant": grant});
    let declaring =
        |declaration: Value| json!({"declaration": provider::overlay(json!({"team": "payments"}), &declaration)});
    let rule = |name: String| json!({"resource": "group", "name": portal.name(&name), "pattern": "literal", "operation": "read", "permission": "allow"});
    let connect = |n| {
        let [group, config, offset, status] = ["g", "c", "o", "s"].map(|name| portal.name(name));
        let connectors = Vec::from_iter(names(n).iter().map(|name| json!({"name": name})));
        json!({"kind": "connect", "group": group, "config_topic": config, "offset_topic": offset, "status_topic": status, "connectors": connectors})
    };
    // At a limit, a call may still fail for another reason, such as topics that don't exist.
    let limits: [(_, _, _, _, _, OfSize<Value>); 14] = [
        ("/topics-preview", 249, 200, 422, "limit is 249", &|n| topic(json!({"name": long(n - "-dev".len())}))),
        ("/topics-preview", 9000, 200, 422, "1 to 9000", &|n| topic(json!({"partitions": n}))),
        ("/topics-preview", 100, 422, 422, "at most 100 configs", &|n| {
            topic(json!({"configs": map_of(n, &json!("1"))}))
        }),
        ("/topics-preview", 2000, 200, 422, "limit is 2000", &|n| topic(json!({"description": "😀".repeat(n)}))),
        ("/topics", 2000, 201, 422, "limit is 2000", &|n| topic(json!({"reason": "😀".repeat(n)}))),
        ("/users", 100, 201, 422, "limit is 100", &|n| json!({"name": long(n), "team": "payments"})),
        ("/principals", 512, 201, 422, "limit is 512", &|n| json!({"name": long(n), "team": "payments"})),
        ("/grant-preview", 200, 422, 422, "at most 200 topics", &|n| {
            grant(json!({"kind": "streams", "application_id": portal.name("s"), "inputs": names(n)}))
        }),
        ("/grant-preview", 200, 200, 422, "at most 200 connectors", &|n| grant(connect(n))),
        ("/grant-preview", 200, 200, 422, "to 200 rules", &|n| {
            grant(json!({"kind": "custom", "rules": Vec::from_iter(names(n).into_iter().map(rule))}))
        }),
        (
            "/adoption-preview",
            10_000,
            422,
            422,
            "at most 10000",
            &|n| json!({"team": "payments", "select": {"topics": names(n)}}),
        ),
        ("/plan", 50_000, 200, 413, "at most 50000", &|n| {
            declaring(json!({"grants": vec![json!({"user": "u", "grant": {"kind": "deny", "topic": "t"}}); n]}))
        }),
        ("/plan", 2000, 200, 413, "at most 2000 subjects", &|n| {
            declaring(json!({"topics": {portal.name("s"): {"schemas": map_of(n, &json!({}))}}}))
        }),
        ("/plan", 1000, 200, 422, "at most 1000 prefixes", &|n| declaring(json!({"ignore": names(n)}))),
    ];
    let mut wrong = Vec::new();
    for (path, limit, within, beyond, words, body) in limits {
        let reply = admin.post(path, body(limit)).await;
        if reply.status != within || reply.text.contains(words) {
            wrong.push(format!("{path} at {limit}: {} {:.300}", reply.status, reply.text));
        }
        admin.post(path, body(limit + 1)).await.expect_problem(beyond, words);
    }
    assert_eq!(wrong, [""; 0]);

    for (path, body, limit) in
        [("/topics-preview", topic(json!({"name": long(20)})), 1 << 20), ("/plan", declaring(json!({})), 16 << 20)]
    {
        for (size, status) in [(limit, 200), (limit + 1, 413)] {
            let padded = " ".repeat(size - body.to_string().len()) + &body.to_string();
            Reply::of(admin.request(Method::POST, path).body(padded)).await.expect(status);
        }
    }
    let crowded = format!(r#"{{"declaration": {{"topics": {{{}}}}}}}"#, each(1_000_000, |n| format!(r#""{n}":{{}}"#)));
    let send = || Reply::of(admin.request(Method::POST, "/plan").body(crowded.clone()));
    for reply in futures_util::future::join_all([send(), send(), send(), send()]).await {
        reply.expect_problem(413, "at most 250000 JSON objects");
    }
    admin.get("/topics?limit=1000").await.expect(200);
    admin.get("/topics?limit=1001").await.expect_problem(422, "1000");
    let alice = portal.sign_in("alice").await;
    let page = alice.get("/tokens").await;
    let room = 5000 - page.form("Make the token").2.len();
    alice.submit(&page, "Make the token", &vec![("x", ""); room]).await.expect(422, "Enter a name");
    alice.submit(&page, "Make the token", &vec![("x", ""); room + 1]).await.expect(413, "too many fields");
}
