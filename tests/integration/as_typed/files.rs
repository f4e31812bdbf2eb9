//! Each format as editors and people save it.

use formats::files::{File, Memory};
use formats::{any, julie, native};
use model::declaration::Declaration;

use crate::support::Cli;

fn declared(text: &str) -> Declaration {
    let files = [File { name: "a.yaml".into(), text: text.into() }];
    let settings = |_: &[File]| julie::Settings::new(Default::default(), None);
    let read = any::read(&Memory(&files), &["a.yaml".into()], &native::Context::default(), settings);
    read.unwrap_or_else(|error| panic!("{text}\n{error:?}")).declaration
}

#[test]
fn a_file_as_people_type_it_declares_what_the_plain_one_does() {
    for (plain, typed) in [
        (
            "topics: {t: {partitions: 1000, retention: 7 days, size_limit: 512 MiB, cleanup: compact, min_insync_replicas: 2}}",
            "topics: {t: {partitions: '1,000', retention: P7D, size_limit: 512Mi, cleanup: Compact, min_insync_replicas: 2.0}}",
        ),
        (
            "users: {u: {quota: {producer_byte_rate: 5 MB/s, request_percentage: 50}}}",
            "users: {u: {quota: {producer_byte_rate: 5 MBps, request_percentage: 50 %, consumer_byte_rate: Default}}}",
        ),
        (
            "services: {s: {type: application, principal: 'User:s'}}\ncustomServiceAcls: {s: {a: {name: g, type: GROUP, pattern: LITERAL, operation: READ, principal: 'User:s'}}}",
            "services: {s: {type: Application, principal: 'User:s'}}\ncustomServiceAcls: {s: {a: {name: g, type: group, pattern: Literal, operation: Read, principal: 'User:s'}}}",
        ),
        (
            "context: c\nprojects: [{name: p, topics: [{name: t, config: {num.partitions: 3}}]}]\nplatform: {kafka: {quotas: [{principal: 'User:u', producer_byte_rate: 1024}]}}",
            "context: c\nprojects: [{name: p, topics: [{name: t, config: {num.partitions: 3.0}}]}]\nplatform: {kafka: {quotas: [{principal: 'User:u', producer_byte_rate: 1 KiB/s}]}}",
        ),
    ] {
        assert_eq!(declared(typed), declared(plain), "{typed}");
    }
}

#[tokio::test]
async fn julieops_properties_are_read_however_they_were_saved_or_else_refused() {
    let cli = Cli::offline();
    cli.write("d.yaml", "context: c\nprojects: [{name: p, topics: [{name: t}]}]");
    let hocon = "# JulieOps\ntopology {\n  topic.prefix.separator = \"_\"\n}\n";
    for (name, text) in [("J.CONF", hocon), ("mac.conf", &hocon.replace('\n', "\r"))] {
        cli.write(name, text);
        assert!(
            cli.run(&format!("convert -f d.yaml --julie-config {name}")).await.exits(0).contains("c_p_t"),
            "{name}"
        );
    }
    cli.write("j.properties", "kafka.internal.topic.prefixes.0=\"connect-\"");
    cli.run("convert -f d.yaml --julie-config j.properties").await.fails_with("holds a quote");
}

#[tokio::test]
async fn a_saved_plan_is_read_as_a_windows_shell_passes_it_on() {
    let plan = include_str!("../upgrade/fb25df5/plan-portal.json");
    let (cli, units) = (Cli::offline(), "\u{feff}".encode_utf16().chain(plan.encode_utf16()));
    std::fs::write(cli.path("plan.json"), units.flat_map(u16::to_le_bytes).collect::<Vec<u8>>()).unwrap();
    // Once the plan is read, it wants a portal.
    cli.run("apply -p plan.json").await.fails_with("TOPICDESK_URL");
}
