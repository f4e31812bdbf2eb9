use super::confinement::{self, Reach};
use super::needs::Needs;
use super::*;

const ROUTER: &str = "org.apache.kafka.connect.transforms.RegexRouter";

/// From `key=value` pairs with `|` between them.
fn settings(pairs: &str) -> Settings {
    let given = pairs.split('|').filter_map(|pair| pair.split_once('='));
    let config = [(CLASS, template::POSTGRES)].into_iter().chain(given).map(|(key, value)| (key.into(), value.into()));
    Settings { config: config.collect(), ..Settings::default() }
}

fn refused(pairs: &str) -> Vec<String> {
    let rules = ConnectRules {
        classes: vec![template::POSTGRES.into()],
        transforms: vec![ROUTER.into()],
        hosts: vec!["*.db.example".into(), "one.example:5432".into()],
        secret_paths: vec!["file:/secrets/{team}/".into()],
        ..ConnectRules::default()
    };
    let keys = confinement::problems(&settings(pairs), "pay", &rules).into_iter().map(|(key, _)| key);
    BTreeSet::from_iter(keys).into_iter().collect()
}

#[test]
fn what_would_reach_past_a_connectors_user_is_refused() {
    for pair in [
        "connector.class=PostgresConnector",
        "producer.override.sasl.jaas.config=x",
        "admin.override.sasl.oauthbearer.token.endpoint.url=https://a.db.example",
        "consumer.override.bootstrap.servers=a.db.example:9092",
        "consumer.override.interceptor.classes=x",
        "producer.override.transactional.id=theirs",
        "reporter.bootstrap.servers=a.db.example:9092",
        "config.providers=env",
        "database.password=${file:/secrets/ship/db:password}",
        "database.user=x${file:/secrets/pay/../ship/db:password}",
        "database.user=${env:HOME}",
        "database.hostname=evil.example",
        "database.hostname=evil.example/a.db.example",
        "database.hostname=evil.example:1:a.db.example",
        "database.hostname=a.db.example,evil.example",
        "database.hostname=one.example:22",
        "database.hostname=${file:/secrets/pay/db:host}",
        "database.dbname=shop?socketFactory=x",
        "database.socketFactory=x",
        "database.sslfactory=x",
        "database.sslkey=/etc/shadow",
        "database.initial.statements=select 1",
        "driver.loggerFile=x",
        "signal.enabled.channels=source,kafka",
        "signal.consumer.group.id=x",
        "connection.url=jdbc:postgresql://a.db.example/shop?PGHOST=evil.example",
        "connection.url=jdbc:h2:mem:test",
        "anything=https://a.db.example@evil.example/",
        "transforms.x.type=RegexRouter",
        "value.converter=com.example.Own",
        "topic.naming.strategy=com.example.Own",
    ] {
        assert_eq!(refused(pair), [pair.split('=').next().unwrap()], "{pair}");
    }
    assert_eq!(refused("transforms=a.b|transforms.a.b.type=InsertField"), ["transforms.a.b.type"]);
}

#[test]
fn what_teams_need_passes() {
    for pairs in [
        "database.hostname=A.db.example|database.port=1|database.password=${file:/secrets/pay/db:password}",
        "database.hostname=one.example|database.port=5432|database.sslrootcert=/secrets/pay/ca.pem",
        "connection.url=jdbc:postgresql://a.db.example:1,b.db.example/shop?sslmode=require",
        "value.converter.schema.registry.url=http://a.db.example:8081,http://b.db.example:8081",
        "value.converter=org.apache.kafka.connect.storage.StringConverter|producer.override.linger.ms=5",
        "table.include.list=shop.public.Orders|route.topic.replacement=pay.${routedByValue}",
    ] {
        assert_eq!(refused(pairs), [""; 0], "{pairs}");
    }
}

#[test]
fn a_config_implies_its_topics() {
    let implied = |direction, pairs: &str| {
        let Needs { reads, writes, problems, .. } = Needs::of("c", direction, &settings(pairs));
        let names = reads.into_keys().chain(writes.into_keys()).map(|one| one.starred());
        Vec::from_iter(names.chain(problems.into_iter().map(|(key, _)| format!("!{key}")))).join(" ")
    };
    let routed = format!("topic.prefix=p|transforms=r|transforms.r.type={ROUTER}|transforms.r.regex=p\\.public\\.(.*)");
    for (pairs, expected) in [
        ("topic.prefix=p|table.include.list=public.a, public\\.b".to_string(), "p.public.a p.public.b"),
        ("topic.prefix=p|table.include.list=public\\..*|heartbeat.interval.ms=1".into(), "__debezium-heartbeat.p p.*"),
        (
            format!("{routed}|transforms.r.replacement=pay-$1_x|table.include.list=public.a,other.b"),
            "p.other.b pay-a_x",
        ),
        (format!("{routed}|transforms.r.replacement=pay-$1"), "p.* pay-*"),
        (format!("{routed}|transforms.r.replacement=$1"), "p.*"),
    ] {
        assert_eq!(implied(Direction::Source, &pairs), expected, "{pairs}");
    }
    for (pairs, expected) in [
        ("topics=a, b|errors.deadletterqueue.topic.name=dead", "a b dead"),
        ("topics.regex=^pay\\.cdc\\..*", "pay.cdc.*"),
        ("topics.regex=pay-?x", "!topics.regex"),
        ("topics.regex=.*", "!topics.regex"),
        ("topics=a|tasks.max=0", "a !tasks.max"),
    ] {
        assert_eq!(implied(Direction::Sink, pairs), expected, "{pairs}");
    }
}

#[test]
fn secrets_are_known_by_their_key_or_their_look_and_a_masked_one_is_no_difference() {
    let url = "mongodb://app:hunter2@a.db.example/shop";
    for (key, text, expected) in [
        ("aws.secret.access.key", "x", true),
        ("connection.uri", url, true),
        ("connection.url", "jdbc:postgresql://a/b?user=c&password=d", true),
        ("database.password", "${file:/a:b}", false),
        ("message.key.columns", "id", false),
        ("key.converter", "x", false),
    ] {
        assert_eq!(secrets::is_secret(key, text, false), expected, "{key}");
    }
    assert_eq!(secrets::scrub("Bad password hunter2", [url]), format!("Bad password {MASK}"));
    assert_eq!(
        secrets::blank_out(r#"{"a": "b", "x.password": "hunter2" "pin": "1"}"#, |key| key == "pin"),
        r#"{"a": "b", "x.password": "" "pin": ""}"#
    );

    let sealed = |mark: &str| {
        let secret = Secret { sealed: String::new(), mark: mark.into(), reach: Reach::default() };
        Settings { secrets: [("pin".into(), secret)].into(), ..settings(&format!("pin={MASK}")) }
    };
    assert!(sealed("a").differences(&settings(&format!("pin={MASK}"))).is_empty());
    assert_eq!([sealed("a").differences(&sealed("b")), sealed("a").differences(&settings(""))], [["pin"], ["pin"]]);
}

#[test]
fn a_secret_is_known_by_its_key_or_by_what_it_holds() {
    for (key, text, expected) in [
        ("db.pass", "x", true),
        ("sas.key", "x", true),
        ("azure.connection.string", "x", true),
        ("http.headers", "Accept: a, Authorization: Bearer x", true),
        ("hub", "Endpoint=a;SharedAccessKey=x", true),
        ("http.headers", "Authorization: Bearer ${file:/secrets/pay/a:b}", false),
        ("cache.bypass", "true", false),
        ("partition.key", "id", false),
    ] {
        assert_eq!(secrets::is_secret(key, text, false), expected, "{key}={text}");
    }
}
