//! The parsers that we wrote, on arbitrary and on damaged input. `FUZZ_CASES` and `FUZZ_SEED` make a longer run.

mod input;

use std::collections::BTreeMap;
use std::process::Command;

use formats::files::{File, Memory};
use formats::java::Properties;
use formats::problems::Problems;
use formats::{gitops, julie, native, yaml};
use model::units::Quantity;
use proptest::prelude::*;
use secrecy::ExposeSecret;
use topicdesk::cli::disk::Disk;

use self::input::{Samples, check, damaged};

/// A test for each line: the parser must accept its samples, and survive whatever is made of them.
macro_rules! fuzz {
    ($($name:ident: $samples:expr => $parser:expr;)+) => {$(
        #[test]
        fn $name() {
            let (samples, parser): (_, fn(&[u8]) -> bool) = (Samples::of(&$samples), $parser);
            for sample in &samples.0 {
                assert!(parser(sample), "a sample is refused: {}", String::from_utf8_lossy(sample));
            }
            check(damaged(samples), move |input| _ = parser(&input.0));
        }
    )+};
}

fuzz! {
    durations: ["7 days", "1h 30m", "1.5 weeks", "forever", "9223372036854775807"] => |input| quantity(Quantity::Duration, input);
    sizes: ["1.5 GiB", "10MB 5 kB", "unlimited", "8388607.999 TiB"] => |input| quantity(Quantity::Size, input);
    java_properties: [PROPERTIES] => |input| in_file(input, |path| clients::java::Settings(&Properties::read(&Disk, path)?).connection());
    jaas: [JAAS, "a.B optional username=u password='p\\'q'"] => |input| password_in(&text(input)).is_some();
    jks: [key_store()] => |input| in_file(input, open_key_store);
    yaml_trees: [NATIVE, GITOPS, ANCHORS] => yaml_tree;
    native_files: [NATIVE, ANCHORS] => native_file;
    gitops_files: [GITOPS] => |input| in_file(input, |path| gitops::read(&Disk, path));
    descriptors: [DESCRIPTOR] => |input| descriptor(text(input), &[]);
    name_templates: TEMPLATES => |input| descriptor(DESCRIPTOR.into(), &[("topology.topic.prefix.format", &text(input))]);
}

const JAAS: &str = r#"org.apache.kafka.common.security.scram.ScramLoginModule required username="a" password="b\"c";"#;
const PROPERTIES: &str = "# A comment\r\nsecurity.protocol = SASL_PLAINTEXT\nsasl.mechanism: PLAIN\n\
    sasl.jaas.config=a.B required \\\n  username=\"\\u00e9\" password=\"p\";\n";
const NATIVE: &str = include_str!("../../../docs/examples/payments.yaml");
const ANCHORS: &str = "topics:\n  a: &a {partitions: 2, configs: &c {retention.ms: '1000'}}\n  b:\n    <<: *a\n    \
    description: |\n      Two\n      lines\n---\ntopics:\n  \"c\": {partitions: 1}\n";
const GITOPS: &str = include_str!("state.yaml");

const DESCRIPTOR: &str = include_str!("descriptor.yaml");
const TEMPLATES: [&str; 2] = [
    "{{context}}.{{project}}.{{topic}}",
    "{{context}}.{{project|lower}}.{{topic}}{% if dataType is defined %}.{{dataType}}{% endif %}",
];

fn descriptor(text: String, settings: &[(&str, &str)]) -> bool {
    let read = julie::Settings::new(properties(settings), None)
        .and_then(|s| julie::read(&Memory(&[]), &files(text), "".as_ref(), &s));
    read.inspect_err(|error| assert!(!format!("{error:#}").is_empty())).is_ok()
}

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into()
}

fn files(text: String) -> [File; 1] {
    [File { name: "input.yaml".into(), text }]
}

/// For a parser that takes a path. Its error is shown too, since that has code of its own.
fn in_file<T>(input: &[u8], read: impl Fn(&std::path::Path) -> anyhow::Result<T>) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    std::fs::write(&path, input).unwrap();
    read(&path).inspect_err(|error| assert!(!format!("{error:#}").is_empty())).is_ok()
}

fn quantity(kind: Quantity, input: &[u8]) -> bool {
    kind.parse(&text(input)).inspect(|value| assert_eq!(kind.parse(&kind.show(*value)), Ok(*value))).is_ok()
}

fn properties(pairs: &[(&str, &str)]) -> Properties {
    Properties(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn password_in(jaas: &str) -> Option<String> {
    let settings = [("security.protocol", "SASL_PLAINTEXT"), ("sasl.mechanism", "PLAIN"), ("sasl.jaas.config", jaas)];
    Some(clients::java::Settings(&properties(&settings)).connection().ok()?.password?.expose_secret().into())
}

/// As Java's own tool writes it.
fn key_store() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let arguments =
        "-genkeypair -keyalg EC -dname CN=app -storetype JKS -keystore store -storepass secret -keypass secret";
    let made = Command::new("keytool").args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    assert!(made.status.success(), "{}", text(&made.stderr));
    std::fs::read(folder.path().join("store")).unwrap()
}

/// Without the store's password, whose checksum would turn all damage away at the door.
fn open_key_store(path: &std::path::Path) -> anyhow::Result<clients::kafka::Connection> {
    let location = ("ssl.keystore.location", path.to_str().unwrap());
    clients::java::Settings(&properties(&[("security.protocol", "SSL"), location, ("ssl.key.password", "secret")]))
        .connection()
}

fn yaml_tree(input: &[u8]) -> bool {
    fn depth(node: &yaml::Node) -> usize {
        match &node.value {
            yaml::Value::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            yaml::Value::Map(entries) => 1 + entries.iter().map(|entry| depth(&entry.node)).max().unwrap_or(0),
            _ => 0,
        }
    }
    let mut problems = Problems::default();
    for document in yaml::parse(&files(text(input)), &mut problems) {
        assert!(depth(&document) <= yaml::MAX_DEPTH);
    }
    problems.lines().count() == 0
}

/// What is read must be written so that it reads the same.
fn native_file(input: &[u8]) -> bool {
    let read =
        |text| native::read(&Memory(&[]), &files(text), &native::Context::default()).map(|reading| reading.declaration);
    let Ok(first) = read(text(input)).inspect_err(|problems| assert!(problems.lines().count() > 0)) else {
        return false;
    };
    let written = native::write(&first);
    let again = read(written.clone()).unwrap_or_else(|problems| panic!("{problems}\nin what was written:\n{written}"));
    assert_eq!((again.topics, again.users, again.grants), (first.topics, first.users, first.grants), "{written}");
    true
}

#[test]
fn every_duration_and_size_reads_back_as_it_is_shown() {
    let round = (0..5000_i64, prop::sample::select(vec![1, 10, 1000, 1024, 60_000, 1 << 28, 86_400_000]));
    check(prop_oneof![-1..=i64::MAX, round.prop_map(|(n, unit)| n * unit)], |value| {
        for kind in [Quantity::Duration, Quantity::Size] {
            assert_eq!(kind.parse(&kind.show(value)), Ok(value));
        }
    });
}

#[test]
fn any_password_survives_jaas_quoting() {
    check("(?s).{0,20}|[\\\\\"'; =n]{0,8}", |password| {
        let quoted = password.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        assert_eq!(password_in(&format!("a.B required username=\"u\" password=\"{quoted}\";")), Some(password));
    });
}

#[test]
fn properties_read_back_as_java_writes_them() {
    let escaped = |text: &str| -> String {
        let unit = |unit: u16| match u8::try_from(unit).map(char::from) {
            Ok(c @ ('\\' | ' ' | '=' | ':' | '#' | '!')) => format!("\\{c}"),
            Ok(c @ '!'..='~') => c.into(),
            _ => format!("\\u{unit:04X}"),
        };
        text.encode_utf16().map(unit).collect()
    };
    check(
        prop::collection::btree_map("[ -~é]{1,8}", "[ -~\n\té€😀]{0,12}", 0..4),
        move |values: BTreeMap<_, _>| {
            let file: String =
                values.iter().map(|(key, value)| format!("{}={}\n", escaped(key), escaped(value))).collect();
            let reads_back = |path: &_| Properties::read(&Disk, path).inspect(|read| assert_eq!(read.0, values));
            assert!(in_file(file.as_bytes(), reads_back), "{file}");
        },
    );
}
