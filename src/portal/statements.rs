//! Chargeback: a team's monthly statement, and what idle topics cost.

use std::collections::BTreeMap;

use model::month::Month;
use model::usage::Used;
use serde::{Deserialize, Serialize};
use store::identity;
use store::prices::{self, Prices};
use store::usage::{self, Grouping, IdleTopic, UsageRow};
use time::{Duration, OffsetDateTime};
use utoipa::{IntoParams, ToSchema};

use super::export::{Download, Record};
use super::{Actor, App, Error, Result};

const GIB: f64 = (1_u64 << 30) as f64;

#[derive(Debug, Serialize, ToSchema)]
pub struct Statement {
    pub team: String,
    /// Such as `2026-01`.
    pub month: String,
    /// False while the month runs.
    pub complete: bool,
    pub lines: Vec<StatementLine>,
    /// By currency, rounded to two decimals.
    pub totals: BTreeMap<String, f64>,
}

impl Statement {
    pub fn is_estimated(&self) -> bool {
        self.lines.iter().any(|line| line.estimated)
    }
}

/// One topic's month. Figures have six decimals, so that many small topics still add up.
#[derive(Debug, Serialize, ToSchema)]
pub struct StatementLine {
    pub cluster: String,
    pub namespace: String,
    pub topic: String,
    pub storage_gib_months: f64,
    pub partition_months: f64,
    pub in_gib: f64,
    pub out_gib: f64,
    /// Whether any of the bytes in or out are an estimate.
    pub estimated: bool,
    /// Absent on a cluster without prices.
    pub cost: Option<Cost>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Cost {
    pub currency: String,
    pub amount: f64,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct IdleFilter {
    pub cluster: String,
    pub team: String,
    /// For how long a topic has had no write: 30 days unless given.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub days: Option<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct IdleTopics {
    pub days: i64,
    /// The largest first.
    pub topics: Vec<IdleCost>,
    /// For a month, by currency.
    pub totals: BTreeMap<String, f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct IdleCost {
    #[serde(flatten)]
    pub idle: IdleTopic,
    /// What it costs to keep for a month.
    pub cost: Option<Cost>,
}

impl App {
    /// The statement for a month such as `2026-01`, or for the present one if that is empty.
    pub async fn statement(&self, actor: &Actor, team: &str, month: &str) -> Result<Statement> {
        let mut scope = self.usage_scope(actor, "", team)?;
        let present = Month::of(OffsetDateTime::now_utc().date());
        let month =
            if month.is_empty() { present } else { Month::parse(month).map_err(|why| Error::invalid("month", why))? };
        self.team(actor, team).await?;
        let mut db = self.db().await?;
        // A cluster that has left the config file stays in the months that it was used.
        scope.clusters = identity::all_names(&mut db).await?;
        let prices = prices::of(&mut db, month).await?;
        let mut rows =
            usage::rows(&mut db, &scope, Grouping::Topic, (month.first_day(), month.next().first_day()), None).await?;
        rows.retain(|row| row.used != Used::default());
        let mut lines: Vec<_> = rows.into_iter().map(|row| line(prices.get(&row.cluster), month, row)).collect();
        lines.sort_by(|a, b| (&a.cluster, &a.topic).cmp(&(&b.cluster, &b.topic)));
        let totals = totals(lines.iter().flat_map(|line| &line.cost));
        Ok(Statement { team: team.into(), month: month.to_string(), complete: month < present, lines, totals })
    }

    pub async fn statement_csv(&self, actor: &Actor, team: &str, month: &str) -> Result<Download> {
        let statement = self.statement(actor, team, month).await?;
        Ok(Download::csv(&format!("statement-{team}-{}", statement.month), statement))
    }

    pub async fn idle_topics(&self, actor: &Actor, filter: &IdleFilter) -> Result<IdleTopics> {
        let scope = self.usage_scope(actor, &filter.cluster, &filter.team)?;
        let days = filter.days.unwrap_or(30);
        if !(0..=3650).contains(&days) {
            return Err(Error::invalid("days", "Enter a number of days from 0 to 3650."));
        }
        let idle =
            usage::idle(&mut *self.db().await?, &scope, OffsetDateTime::now_utc() - Duration::days(days)).await?;
        let priced = |idle: IdleTopic| {
            let quantities = [idle.storage_bytes as f64 / GIB, idle.partitions.into(), 0.0, 0.0];
            IdleCost { cost: cost(self.prices(&idle.cluster).as_ref(), quantities), idle }
        };
        let topics: Vec<_> = idle.into_iter().map(priced).collect();
        Ok(IdleTopics { days, totals: totals(topics.iter().flat_map(|topic| &topic.cost)), topics })
    }

    fn prices(&self, cluster: &str) -> Option<Prices> {
        let given = self.cluster(cluster).ok()?.prices()?;
        let each = [given.storage_gib_month, given.partition_month, given.in_gib, given.out_gib];
        Some(Prices { currency: given.currency, each })
    }

    /// The config file's prices hold from the start of this month.
    pub async fn record_prices(&self) -> Result<()> {
        let (db, month) = (&mut *self.db().await?, Month::of(OffsetDateTime::now_utc().date()));
        for cluster in self.clusters.iter() {
            prices::record(db, &cluster.name, month, self.prices(&cluster.name).as_ref()).await?;
        }
        Ok(())
    }
}

fn line(
    prices: Option<&Prices>,
    month: Month,
    UsageRow { cluster, namespace, topic, used, .. }: UsageRow,
) -> StatementLine {
    let quantities = [
        used.byte_seconds / GIB / month.seconds(),
        used.partition_seconds / month.seconds(),
        used.bytes_in as f64 / GIB,
        used.bytes_out as f64 / GIB,
    ];
    let [storage_gib_months, partition_months, in_gib, out_gib] = quantities.map(|n| round(n, 6));
    let (estimated, cost) = (used.estimated, cost(prices, quantities));
    StatementLine { cluster, namespace, topic, storage_gib_months, partition_months, in_gib, out_gib, estimated, cost }
}

fn cost(prices: Option<&Prices>, quantities: [f64; 4]) -> Option<Cost> {
    let Prices { currency, each } = prices?;
    let amount = quantities.iter().zip(each).map(|(quantity, price)| quantity * price).sum();
    Some(Cost { currency: currency.clone(), amount: round(amount, 6) })
}

fn totals<'a>(costs: impl Iterator<Item = &'a Cost>) -> BTreeMap<String, f64> {
    let mut totals = BTreeMap::new();
    costs.for_each(|cost| *totals.entry(cost.currency.clone()).or_default() += cost.amount);
    totals.values_mut().for_each(|total| *total = round(*total, 2));
    totals
}

fn round(n: f64, decimals: i32) -> f64 {
    (n * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

impl Record for Statement {
    const COLUMNS: &str =
        "month,team,cluster,namespace,topic,storage_gib_months,partition_months,in_gib,out_gib,estimated,currency,cost";

    fn rows(&self) -> Vec<Vec<String>> {
        let row = |line: &StatementLine| {
            let names = [&self.month, &self.team, &line.cluster, &line.namespace, &line.topic].map(String::clone);
            let figures =
                [line.storage_gib_months, line.partition_months, line.in_gib, line.out_gib].map(|n| format!("{n:.6}"));
            let cost = line.cost.as_ref().map(|cost| [cost.currency.clone(), format!("{:.6}", cost.amount)]);
            names
                .into_iter()
                .chain(figures)
                .chain([line.estimated.to_string()])
                .chain(cost.unwrap_or_default())
                .collect()
        };
        self.lines.iter().map(row).collect()
    }
}
