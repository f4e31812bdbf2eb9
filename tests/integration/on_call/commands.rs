//! The same work from the command line.

use super::Desk;
use crate::support::records::record;
use crate::support::{Cli, Value, json};

fn lines(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line} is not JSON"))).collect()
}

#[tokio::test]
async fn the_command_line_reads_sends_parks_and_replays() {
    let desk = Desk::on("test-int", "").await;
    let (team, cli) = (&desk.team, Cli::through(&desk.portal, "payments", "test-int"));
    let (topic, dead, app) = (team.topic("orders").await, team.topic("orders-dlq").await, team.user("app").await);
    team.grant(&topic, &app, "consumer").await;
    let (group, run) = (&app.name, async |arguments: String| cli.run(&arguments).await.exits(0));
    let hostile = "two\nlines \u{1b}[2J \u{202e}";
    desk.client.write(&topic, &[vec![record(hostile)], vec![record("x"); 1100]].concat()).await;
    let sent = run(format!("send {topic} --key k --value {{\"n\":-1}} --header a=b=c")).await;
    assert_eq!(lines(&sent), [json!({"partition": 0, "offset": 1101})]);

    let all = run(format!("messages {topic} --from oldest --limit 0")).await;
    assert!(!all.contains(['\u{1b}', '\u{202e}']));
    assert_eq!((lines(&all).len(), &lines(&all)[0]["value"]["text"]), (1102, &json!(hostile)));
    assert_eq!(lines(&run(format!("messages {topic}")).await).len(), 50);
    let found = lines(&run(format!("messages {topic} --filter value.n<0 --limit 1")).await);
    assert_eq!(found[0]["headers"], json!([{"name": "a", "value": {"format": "text", "text": "b=c"}}]));
    cli.run(&format!("messages {topic} --filter value.n<")).await.fails_with("filter");
    run(format!("masks {topic} --add n --yes")).await;
    assert_eq!(run(format!("masks {topic}")).await, "n\n");

    cli.run(&format!("groups park {group}x --topic {topic} --partition 0 --yes")).await.fails_with("There is no group");
    cli.run(&format!("groups move {group}x --topic {topic} --to +1 --yes")).await.fails_with("There is no group");
    cli.run(&format!("groups delete {group}x --yes")).await.fails_with("There is no group");
    let park = format!("groups park {group} --topic {topic} --partition 0");
    cli.run(&park).await.fails_with("add --yes");
    assert!(run(format!("{park} --dry-run")).await.contains(&dead));
    assert_eq!(desk.commits(group, &topic).await, []);
    run(format!("{park} --offset 0 --yes")).await;
    run(format!("groups move {group} --topic {topic} --to +1000 --yes")).await;
    assert!(run(format!("groups show {group}")).await.contains("lag up to 101"));
    assert_eq!(lines(&run(format!("groups alerts {group} --stuck on")).await)[0]["stuck"], true);
    team.scan().await;
    team.get_until(&format!("/groups?q={group}"), |page| page["groups"][0].is_object()).await;
    assert!(run("groups list --team payments".into()).await.contains(group));

    assert_eq!(lines(&run(format!("dead-letters {dead}")).await)[0]["origin"]["group"], json!(group));
    assert!(run(format!("replay {dead} --all --yes")).await.contains("Replayed 1 message."));
    cli.run(&format!("replay {dead} --all --yes")).await.fails_with("not been replayed");
    assert_eq!(desk.client.records(&topic).await[1102].text(), hostile);
    run(format!("groups delete {group} --yes")).await;
    assert_eq!(desk.commits(group, &topic).await, []);
}
