//! Holds `.sqlx/` against the source and the migrations, without the second build that `scripts/sql --check` needs.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqlSafeStr};
use topicdesk_store::{Limits, PgPool};
use url::Url;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn texts(path: &Path) -> Vec<String> {
    if path.is_file() {
        return vec![fs::read_to_string(path).unwrap()];
    }
    fs::read_dir(path).unwrap().flat_map(|entry| texts(&entry.unwrap().path())).collect()
}

fn committed() -> Vec<(String, Value)> {
    let files = texts(&Path::new(ROOT).join(".sqlx"));
    let data = files.iter().map(|text| serde_json::from_str::<Value>(text).unwrap());
    data.map(|data| (data["query"].as_str().unwrap().into(), data["describe"].clone())).collect()
}

/// What the macros take from a description. Nullability follows the plan, so it counts only where no name overrides it.
fn shape(describe: &Value) -> Value {
    let columns = describe["columns"].as_array().unwrap().iter().enumerate().map(|(i, column)| {
        let overridden = column["name"].as_str().unwrap().contains(['!', '?']);
        json!([column["name"], column["type_info"], overridden || describe["nullable"][i] != false])
    });
    json!([describe["parameters"], columns.collect::<Vec<_>>()])
}

#[test]
fn all_query_data_is_used() {
    let source = texts(&Path::new(ROOT).join("crates/store/src")).concat();
    for (query, _) in committed() {
        assert!(source.contains(&format!("\"{query}\"")), "Run scripts/sql. The store no longer has:\n{query}");
    }
}

#[tokio::test]
#[expect(clippy::disallowed_methods, reason = "a database's name can't be a parameter")]
async fn query_data_matches_the_migrations() {
    let config = fs::read_to_string(Path::new(ROOT).join(".stack/topicdesk.toml"));
    let config: toml::Table = config.expect("the development stack, which scripts/test starts").parse().unwrap();
    let mut url = Url::parse(config["database"]["url"].as_str().unwrap()).unwrap();
    let mut admin = PgConnection::connect(url.as_str()).await.unwrap();
    let name = format!("query_data_{}", uuid::Uuid::now_v7().simple());
    admin.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
    url.set_path(&name);
    let pool = PgPool::connect(&url.as_str().into(), 1, Limits(std::time::Duration::from_secs(30))).await.unwrap();
    topicdesk_store::migrate(&pool).await.unwrap();

    let mut db = pool.acquire().await.unwrap();
    // As the macros do.
    db.execute("SET plan_cache_mode = force_generic_plan").await.unwrap();
    let mut stale = Vec::new();
    for (query, described) in committed() {
        match db.describe(AssertSqlSafe(query.as_str()).into_sql_str()).await {
            Ok(now) if shape(&json!(now)) == shape(&described) => {}
            Ok(_) => stale.push(query),
            Err(error) => stale.push(format!("{query}\n{error}")),
        }
    }
    admin.execute(AssertSqlSafe(format!("DROP DATABASE {name} WITH (FORCE)"))).await.unwrap();
    assert!(stale.is_empty(), "Run scripts/sql. The schema has changed under:\n{}", stale.join("\n\n"));
}
