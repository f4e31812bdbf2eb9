//! The files of kafka-gitops and JulieOps in `plan`, `apply` and `convert`.

use std::collections::BTreeSet;
use topicdesk::cli::disk::Disk;

use crate::julie_runs::actions;
use crate::support::{Cli, Cluster, Portal, Value, stack};

/// The topics and ACLs that a plan would add, even where Kafka would refuse them.
fn additions(plan: &str) -> BTreeSet<String> {
    let report: Value = serde_json::from_str(plan).unwrap_or_else(|_| panic!("no plan in: {plan}"));
    let items = report["items"].as_array().unwrap().iter();
    items.flat_map(|item| item["lines"].as_array().unwrap()).map(|line| line["text"].as_str().unwrap().into()).collect()
}

fn acl_line(fields: [&Value; 7]) -> String {
    let [principal, resource, name, pattern, operation, permission, host] =
        fields.map(|field| field.as_str().unwrap_or("allow"));
    let word = str::to_lowercase;
    let acl = serde_json::json!({
        "principal": principal, "resource": word(resource), "name": name, "pattern": word(pattern),
        "operation": word(operation), "permission": word(permission), "host": host,
    });
    serde_json::from_value::<model::acl::Acl>(acl).unwrap().to_string()
}

/// Plans a file and its conversion, and compares both with what the tool's own command would make.
async fn assert_converts(cli: &Cli, file: &str, topics: BTreeSet<String>, acls: BTreeSet<String>) {
    let converted = cli.run(&format!("convert -f {file} --julie-config julie.properties")).await;
    assert!(!converted.err.contains("mend this"), "{file}: {}", converted.err);
    cli.write("native.yaml", &converted.exits(0));
    let plan = async |file: &str| {
        additions(&cli.run(&format!("plan --format json --command-config julie.properties -f {file}")).await.out)
    };
    let (original, native) = tokio::join!(plan(file), plan("native.yaml"));
    assert_eq!(original, native, "{file}");
    let planned = native.iter().filter_map(|line| Some(line.strip_prefix("topic ")?.split(':').next()?.to_string()));
    assert_eq!(planned.collect::<BTreeSet<_>>(), topics, "{file}");
    assert_eq!(native.into_iter().filter(|line| line.starts_with("User:")).collect::<BTreeSet<_>>(), acls, "{file}");
}

/// Nothing is ever applied under the fixtures' names here, so every plan starts from nothing.
fn cli_with(properties: &str) -> Cli {
    let (cli, login) = (Cli::offline(), Cluster::named("prod-ext").super_client().java_properties());
    cli.write("julie.properties", &format!("{login}schema.registry.url={}\n{properties}", stack::registry()));
    cli
}

#[tokio::test]
async fn each_valid_state_file_converts_to_the_same_topics_and_acls() {
    let Some(fixtures) = stack::fixtures("kafka-gitops") else { return };
    let (cli, mut tried) = (cli_with(""), 0);
    let files: Vec<_> = fixtures.join("plans").read_dir().unwrap().flatten().collect();
    files.iter().for_each(|file| cli.write(file.file_name().to_str().unwrap(), &crate::gitops::load(&file.path())));
    for name in files.iter().map(|file| file.file_name().into_string().unwrap()) {
        if !name.ends_with(".yaml")
            || ["invalid", "unrecognized", "multi-file-"].iter().any(|start| name.starts_with(start))
        {
            continue;
        }
        cli.run(&format!("gitops -f {name} -c julie.properties --no-delete plan -o plan.json")).await.exits(0);
        let plan: Value = serde_json::from_slice(&std::fs::read(cli.path("plan.json")).unwrap()).unwrap();
        let topics = plan["topicPlans"].as_array().unwrap().iter().map(|topic| topic["name"].as_str().unwrap().into());
        let keys = ["principal", "type", "name", "pattern", "operation", "permission", "host"];
        let acls =
            plan["aclPlans"].as_array().unwrap().iter().map(|acl| acl_line(keys.map(|key| &acl["aclDetails"][key])));
        assert_converts(&cli, &name, topics.collect(), acls.collect()).await;
        tried += 1;
    }
    assert!(tried >= 20, "{tried}");
}

#[tokio::test]
async fn each_valid_descriptor_converts_to_the_same_topics_and_acls() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let [roles, plans] = ["roles-goodTest.yaml", "plans.yaml"].map(|name| fixtures.join(name).display().to_string());
    let connect = format!("platform.servers.connect.0=connector0:{}", stack::connect());
    let (cli, mut tried) =
        (cli_with(&format!("julie.roles={roles}\njulie.multiple.context.per.dir.enabled=true\n{connect}")), 0);
    let invalid =
        ["no-context", "only-write", "wrong-schemas", "topics-utf", "invalid-plan", "errors_dir", "with_prob"];
    // Its project's name has spaces, so it parses and Kafka takes none of its topics.
    let invalid = [&invalid[..], &["with-metadata"]].concat();
    for entry in fixtures.read_dir().unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if !["descriptor", "-it.", "dir"].iter().any(|part| name.contains(part))
            || invalid.iter().any(|part| name.contains(part))
        {
            continue;
        }
        let file = format!("{} --plans {plans}", entry.path().display());
        let (mut topics, mut acls) = (BTreeSet::new(), BTreeSet::new());
        if name.contains("conn") || name == "dir_with_subdir" {
            // A dry run of these would manage connectors, or read the schemas as descriptors.
            let path = entry.path();
            let read = formats::julie::files_at(&Disk, &path, false).unwrap();
            let settings = formats::julie::Settings::new(Default::default(), None).unwrap();
            let topology =
                formats::julie::read(&Disk, &read, formats::julie::base_of(&Disk, &path), &settings).unwrap();
            topics.extend(topology.topics.into_keys());
            acls.extend(topology.acls.iter().map(ToString::to_string));
        } else {
            let dry =
                cli.run(&format!("julie --dryRun --recursive --clientConfig julie.properties --topology {file}")).await;
            for (kind, action) in actions(&dry.out) {
                topics.extend((kind == "CreateTopicAction").then(|| action["Topic"].as_str().unwrap().to_string()));
                let keys = ["principal", "resourceType", "resourceName", "pattern", "operation", "permission", "host"];
                acls.extend(
                    action["Bindings"].as_array().into_iter().flatten().map(|acl| acl_line(keys.map(|key| &acl[key]))),
                );
            }
        }
        assert_converts(&cli, &file, topics, acls).await;
        tried += 1;
    }
    assert!(tried >= 30, "{tried}");
}

#[tokio::test]
async fn a_team_applies_both_formats_through_the_portal_and_wildcards_need_an_admin() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, cluster) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (cli, user) = (Cli::through(&portal, "payments", "test-int"), payments.user("app").await);
    let state = "topics: {$-orders: {partitions: 2, replication: 1}, $-old: {partitions: 1, replication: 1}}\n\
                 services: {$-app: {type: application, principal: 'User:$-app', produces: [$-orders], consumes: [$-orders]}}";
    cli.declare(&portal.id, state);
    cli.run("apply -f topics.yaml --source legacy").await.exits(0);
    user.produce(&portal.name("orders"), &["one"]).await;
    assert_eq!(user.consume(&portal.name("orders"), &user.name).await, ["one"]);
    cli.declare(&portal.id, &state.replace(", $-old: {partitions: 1, replication: 1}", ""));
    assert!(cli.run("apply -f topics.yaml --source legacy").await.exits(0).contains("--prune would delete it"));
    cli.run("apply -f topics.yaml --prune").await.fails_with("source");
    cli.run("apply -f topics.yaml --source legacy --prune").await.exits(0);
    cluster.await_no_topic(&portal.name("old")).await;

    let descriptor =
        "context: $\nprojects: [{name: p, consumers: [{principal: 'User:$-app', group: $-g}], topics: [{name: t}]}]";
    let topic = format!("{}.p.t", portal.id);
    cli.declare(&portal.id, descriptor);
    cli.run("apply -f topics.yaml").await.exits(0);
    assert!(user.consume(&topic, &portal.name("g")).await.is_empty());
    user.assert_cannot_produce(&topic).await;
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    cli.declare(&portal.id, &descriptor.replace(", group: $-g", ""));
    cli.run("apply -f topics.yaml").await.fails_with("Only admins make custom ACLs");
    user.assert_cannot_consume(&topic, "any-group").await;

    // Describe on another team's topic is theirs to give, and a principal that no team has is claimed.
    let theirs = portal.team("logistics", "test-int").topic("theirs").await;
    let sight = serde_json::json!({"resource": "topic", "name": theirs, "pattern": "literal", "operation": "describe", "permission": "allow"});
    payments.ask_for_grant(&user, serde_json::json!({"kind": "custom", "rules": [sight]})).await.expect(403);
    cli.declare(&portal.id, "services: {s: {type: application, principal: 'User:$-stranger', produces: [$-orders]}}");
    assert!(cli.run("apply -f topics.yaml").await.exits(0).contains("awaiting approval"));
}
