//! The stack's brokers enforce what the other tests rely on, and the test clients report it truly.

use model::acl::{Operation, Pattern, Resource, Rule};
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::support::{Cluster, unique_id};

#[tokio::test]
async fn a_client_has_only_the_rights_that_acls_give_it() {
    let (cluster, name) = (Cluster::named("test-int"), unique_id());
    let allow =
        |operation, resource| Rule::allow(operation, resource, Pattern::Literal, &name).of(&format!("User:{name}"));
    cluster.create_topic(&name).await;
    let client = cluster.create_user(&name).await;

    cluster.client(&name, "wrong").assert_cannot_sign_in(&name).await;
    assert_eq!(client.assert_cannot_produce(&name).await, Code::TopicAuthorizationFailed);
    client.idempotent().assert_cannot_produce(&name).await;
    client.assert_cannot_consume(&name, &name).await;

    cluster.add_acls(&[allow(Operation::Write, Resource::Topic), allow(Operation::Read, Resource::Topic)]).await;
    client.produce(&name, &["one"]).await;
    assert_eq!(client.assert_cannot_consume(&name, &name).await, Code::GroupAuthorizationFailed);
    assert_eq!(
        client.transactional(&name).assert_cannot_produce(&name).await,
        Code::TransactionalIdAuthorizationFailed
    );

    cluster.add_acls(&[allow(Operation::Read, Resource::Group)]).await;
    assert_eq!(client.consume(&name, &name).await, ["one"]);
    cluster.remove_names_with(&name).await.unwrap();
}
