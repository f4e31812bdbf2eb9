//! Each limit on a search, at it and just beyond it, with the portal answering throughout.

use super::{Desk, browse, query};
use crate::as_typed::limits::while_healthy;
use crate::support::json;
use crate::support::records::record;

#[tokio::test]
async fn a_search_is_answered_at_each_limit_and_refused_beyond_it() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, desk.team.topic("loops").await);
    let value = json!({"at": vec![0; 100_000], "over": vec![0; 100_001]});
    desk.client.write(&topic, &[record(value.to_string())]).await;
    let refused = async |pair: (&str, &str), words: &str| {
        team.get(&format!("/topics/{topic}/messages?{}", query(&[pair]))).await.expect_problem(422, words);
    };
    let searches = async {
        assert_eq!(browse(team, &topic, &[("filter", "value.at.all(n, n == 0)")]).await.len(), 1);
        refused(("filter", "value.over.all(n, n == 0)"), "loops more than 100000 times").await;
        let term = |bytes: usize| format!("key == '{}'", "x".repeat(bytes - 9));
        for field in ["key", "contains", "filter"] {
            assert!(browse(team, &topic, &[(field, &term(2000))]).await.is_empty(), "{field}");
            refused((field, &term(2001)), "limit is 2000 bytes").await;
        }
    };
    while_healthy(&desk.portal, searches).await;
}
