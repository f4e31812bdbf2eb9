//! What JulieOps' own tests expect of its descriptors, with no broker.

use std::collections::BTreeSet;
use std::path::Path;

use formats::java::Properties;
use formats::julie::{self, Settings, Topology};
use formats::problems::Problems;
use topicdesk::cli::disk::Disk;

use crate::support::{Cli, stack};

const CONNECT: &str = "platform.servers.connect.0=connector0:http://127.0.0.1:1";
const VALIDATIONS: &str = "topology.validations.0=com.purbon.kafka.topology.validation.topology.CamelCaseNameFormatValidation\n\
    topology.validations.1=com.purbon.kafka.topology.validation.topic.PartitionNumberValidation";

fn read_with(path: &Path, properties: &str, plans: Option<&Path>, recursive: bool) -> Result<Topology, String> {
    let pairs = properties.lines().filter_map(|line| line.trim().split_once('=')).map(|(k, v)| (k.into(), v.into()));
    let read = Settings::new(Properties(pairs.collect()), plans.map(Into::into)).and_then(|settings| {
        julie::read(&Disk, &julie::files_at(&Disk, path, recursive)?, julie::base_of(&Disk, path), &settings)
    });
    read.map_err(|error| match error.downcast_ref::<Problems>() {
        Some(problems) => problems.lines().collect::<Vec<_>>().join("\n"),
        None => format!("{error:#}"),
    })
}

fn read(path: impl AsRef<Path>, properties: &str) -> Result<Topology, String> {
    read_with(path.as_ref(), properties, None, false)
}

fn read_text(descriptor: &str, properties: &str) -> Result<Topology, String> {
    let cli = Cli::offline();
    cli.write("d.yaml", descriptor);
    read(cli.path("d.yaml"), properties)
}

fn acls_of(topology: &Topology, principal: &str) -> Vec<String> {
    topology.acls.iter().filter(|acl| acl.principal == principal).map(|acl| acl.rule.to_string()).collect()
}

#[test]
fn the_main_descriptor_holds_what_julieops_reads() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let (path, roles) =
        (fixtures.join("descriptor.yaml"), |file| format!("julie.roles={}", fixtures.join(file).display()));
    let topology = read(&path, "").unwrap();
    assert_eq!(topology.projects.len(), 3);
    let short = ["bar.bar.avro", "baz.topicE", "baz.topicF", "foo.bar.avro", "foo.cat.avro", "foo.foo"];
    let names: BTreeSet<String> =
        short.iter().map(|name| format!("contextOrg.source.{name}")).chain(["foo".into(), "bar".into()]).collect();
    assert_eq!(topology.topics.keys().cloned().collect::<BTreeSet<_>>(), names);
    let subjects = Vec::from_iter(
        topology.topics["contextOrg.source.foo.cat.avro"].schemas.keys().map(|s| s.rsplit('-').next().unwrap()),
    );
    assert_eq!(subjects, ["bar", "foo", "value"]);
    insta::assert_snapshot!("acls", topology.acls.iter().map(|acl| format!("{acl}\n")).collect::<String>());

    let with_roles = read(&path, &roles("roles-goodTest.yaml")).unwrap();
    let expected = [
        "allow All on topic sourceTopic",
        "allow All on topic targetTopic",
        "allow All on topics that start with top",
        "allow Read on groups that start with foo",
    ];
    assert_eq!(acls_of(&with_roles, "User:banana"), expected);
    assert!(read(&path, &roles("roles.yaml")).unwrap_err().contains("“bar” is no key of a project"));
    assert!(read(&path, &roles("roles-wrong.yaml")).unwrap_err().contains("resourceType is one of"));

    let failures = read(&path, VALIDATIONS).unwrap_err();
    let about =
        ["project “foo”", "source.foo.foo ", "source.bar.bar.avro ", "source.baz.topicE ", "source.baz.topicF "];
    let messages: Vec<&str> = failures.lines().skip(1).collect();
    assert!(
        messages.len() == 5 && messages.iter().zip(about).all(|(message, words)| message.contains(words)),
        "{failures}"
    );
    read(fixtures.join("descriptor-with-camelCaseNames.yml"), VALIDATIONS).unwrap();
}

#[test]
fn names_follow_separators_templates_and_dead_letter_rules() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let of_foo = |file: &str, properties: &str| {
        let topics = read(fixtures.join(file), properties).unwrap().topics.into_keys();
        topics.filter(|name| name.contains("foo")).collect::<Vec<_>>().join(" ")
    };
    let (dlq, plain) =
        ("topology.dlq.topics.generate=true\n", "contextOrg.source.foo.bar.avro contextOrg.source.foo.foo");
    for (properties, expected) in [
        ("topology.topic.prefix.separator=_", "contextOrg_source_foo_bar_avro contextOrg_source_foo_foo"),
        (
            "topology.topic.prefix.format={{source}}.{{context}}.{{project}}.{{topic}}",
            "source.contextOrg.foo.bar source.contextOrg.foo.foo",
        ),
        (
            dlq,
            "contextOrg.source.foo.bar.avro contextOrg.source.foo.bar.avro.dlq contextOrg.source.foo.foo contextOrg.source.foo.foo.dlq",
        ),
        (
            &format!("{dlq}topology.dlq.topics.deny.list.0=^.*source.foo.foo$"),
            "contextOrg.source.foo.bar.avro contextOrg.source.foo.bar.avro.dlq contextOrg.source.foo.foo",
        ),
        (&format!("{dlq}topology.dlq.topics.deny.list.0=^.*source.foo.*$"), plain),
        (
            &format!(
                "{dlq}topology.dlq.topics.allow.list.0=contextOrg.source.foo.bar.avro\ntopology.topic.dlq.prefix.format={{{{dlq}}}}.{{{{context}}}}.{{{{project}}}}"
            ),
            &format!("{plain} dlq.contextOrg.foo"),
        ),
    ] {
        assert_eq!(of_foo("descriptor-only-topics.yaml", properties), expected, "{properties}");
    }
    let optional = "topology.topic.prefix.format={{context}}.{{project}}.{{topic}}{% if dataType is defined %}.{{dataType}}{% endif %}";
    assert_eq!(of_foo("descriptor-only-topics-datatype.yaml", optional), "context.foo.bar.avro context.foo.foo");
    let others = read(fixtures.join("descriptor-with-others.yml"), "").unwrap();
    assert!(others.topics.keys().all(|name| name.starts_with("contextOrg.source.foo.bar.zet.")));
}

#[test]
fn plans_folders_and_json_are_read() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let planned = fixtures.join("descriptor-with-plans.yaml");
    let topology = read_with(&planned, "", Some(&fixtures.join("plans.yaml")), false).unwrap();
    let configs = |name: &str| format!("{:?}", topology.topics[&format!("contextOrg.source.foo.{name}")].configs);
    assert_eq!(
        [configs("fooBar"), configs("barFooBar")],
        [r#"{"bar": "3", "foo": "bar"}"#, r#"{"bar": "1", "foo": "bar"}"#]
    );
    assert!(read(&planned, "").unwrap_err().contains("--plans"));

    let json = read(fixtures.join("descriptor.json"), "topology.file.type=JSON").unwrap();
    assert_eq!((json.projects.len(), json.topics.len()), (1, 2));
    assert_eq!(read(fixtures.join("dir"), "").unwrap().projects.len(), 4);
    assert_eq!(read_with(&fixtures.join("dir_recursive"), "", None, true).unwrap().projects.len(), 4);
    assert_eq!(read(fixtures.join("dir_recursive"), "").unwrap().projects.len(), 1);
    assert!(read(fixtures.join("dir_with_multiple"), "").unwrap_err().contains("second context"));
    let several = read(fixtures.join("dir_with_multiple"), "julie.multiple.context.per.dir.enabled=true").unwrap();
    let within = |context: &str| several.projects.iter().filter(|(own, _)| own == context).count();
    assert_eq!((within("contextOrg"), within("context2")), (4, 4));
}

#[tokio::test]
async fn validate_passes_and_fails_what_julieops_does() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let cli = Cli::offline();
    cli.write("julie.properties", CONNECT);
    let validate = async |name: &str| {
        let [path, plans] = [name, "plans.yaml"].map(|name| fixtures.join(name).display().to_string());
        cli.run(&format!("julie --validate --clientConfig julie.properties --plans {plans} --topology {path}")).await
    };
    let valid = "without-topics.yml with-no-project.yaml only-platform.yaml only-conn.yaml connector.yaml connector-alone.yaml \
        streams-only-read.yaml with-metadata.yaml with-rbac.yaml with-rbac-topics.yaml with-quotas.yaml ksql.yaml";
    for name in
        valid.split_whitespace().map(|end| format!("descriptor-{end}")).chain(["backwards-comp-descriptor.yaml".into()])
    {
        assert!(validate(&name).await.exits(0).starts_with("Valid: "));
    }
    for (name, words) in [
        ("descriptor-with-no-context.yaml", "needs “context”"),
        ("descriptor-streams-only-write.yaml", "topics.read"),
        ("descriptor-wrong-schemas.yaml", "needs “value.schema.file”"),
        ("descriptor-only-topics-utf.yaml", "“ä” is not allowed"),
        ("descriptor-with-invalid-plan.yaml", "no plan “invalid-plan-name”"),
        ("errors_dir", "descriptor-with-errors.yaml:8:9: error: “unknownProperty”"),
        ("dir_with_prob", "“projectBar” is also declared"),
    ] {
        validate(name).await.fails_with(words);
    }
    cli.write("julie.properties", "");
    validate("descriptor-only-conn.yaml").await.fails_with("has no server “connector0”");
    cli.run("julie --topology x").await.fails_with("--clientConfig");
}

#[tokio::test]
async fn hocon_overrides_and_jvm_options_set_properties() {
    let cli = Cli::offline();
    cli.write("d.yaml", "context: c\nprojects: [{name: p, topics: [{name: t, config: {num.partitions: 2}}]}]");
    let conf = "topology { validations = [\"com.purbon.kafka.topology.validation.topic.PartitionNumberValidation\"] }\n\
                validations.partition.number { op = gt, value = ${LEAST} }";
    cli.write("julie.conf", conf);
    cli.write("more.properties", "validations.partition.number.op=gte");
    let (cli, run) = (cli.env("LEAST", "2"), "julie --validate --topology d.yaml --clientConfig julie.conf");
    cli.run(run).await.fails_with("must be more than 2");
    cli.run(&format!("{run} --overridingClientConfig more.properties")).await.exits(0);
    cli.env("JULIE_OPS_OPTIONS", "-Xmx1g -Dvalidations.partition.number.value=1").run(run).await.exits(0);
}

#[test]
fn no_mistake_widens_a_grant_or_hides_the_topics() {
    let project =
        "context: c\nprojects: [{name: p, consumers: [{principal: 'User:a', group: 'g*'}], topics: [{name: t}]}]";
    let optimised = read_text(project, "topology.acls.optimized=true").unwrap();
    let expected = [
        "allow Read on topics that start with c.p.",
        "allow Describe on topics that start with c.p.",
        "allow Read on groups that start with g",
    ];
    assert_eq!(acls_of(&optimised, "User:a"), expected);
    for (descriptor, properties, words) in [
        (
            project,
            "topology.acls.optimized=true\ntopology.topic.prefix.format={{topic}}\ntopology.project.prefix.format=",
            "would cover every topic",
        ),
        (project, "topology.acls.optimized=true\ntopology.topic.prefix.format={{topic}}", "must begin with"),
        (project, "topology.acls.optimized=ture", "true or false"),
        (project, "topology.topic.managed.prefixes.0=", "empty prefix"),
        (
            project,
            "topology.topic.prefix.format={% for a in range(9999) %}{% for b in range(9999) %}x{% endfor %}{% endfor %}",
            "fails here",
        ),
        ("context: c\nproject: [{name: p}]", "", "Did you mean “projects”?"),
        ("context: c\nprojects: [{name: p, topic: [{name: t}]}]", "", "Did you mean “topics”?"),
        (
            "context: c\nprojects: [{name: p, consumer: [{principal: 'User:a'}]}]",
            "allow.delete.bindings=true",
            "Did you mean “consumers”?",
        ),
        ("# nothing", "", "never means"),
    ] {
        let why = read_text(descriptor, properties).unwrap_err();
        assert!(why.contains(words), "{why}");
    }
}

#[test]
fn rbac_gives_the_roles_of_julieops() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let ids =
        ["kafka", "schema.registry", "kafka.connect"].map(|id| format!("topology.builder.mds.{id}.cluster.id={id}\n"));
    let properties =
        ids.concat() + "topology.builder.access.control.class=com.purbon.kafka.topology.roles.RBACProvider";
    let topology = read(fixtures.join("descriptor-with-rbac.yaml"), &properties).unwrap();
    assert_eq!((topology.acls.len(), topology.blockers.errors()), (0, 0));
    let line =
        |binding: &model::binding::Binding| format!("{binding} in {:?}\n", Vec::from_iter(binding.clusters.values()));
    insta::assert_snapshot!("bindings", topology.bindings.iter().map(line).collect::<String>());
}
