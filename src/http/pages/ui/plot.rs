//! Lays out usage as bars, one group for each day.

use model::units::{rough_size, thousands};

use crate::portal::usage::UsageDay;

/// The SVG is stretched to its box, so these are hundredths of the height and tenths of a day.
const HEIGHT: f64 = 100.0;
const DAY: usize = 10;

type Series = (&'static str, fn(&UsageDay) -> i64);

pub struct Plot {
    pub title: &'static str,
    pub width: usize,
    /// The value at the top edge.
    pub peak: String,
    pub legend: Vec<&'static str>,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub series: usize,
    pub x: usize,
    pub width: usize,
    pub height: f64,
    pub label: String,
}

impl Bar {
    pub fn y(&self) -> f64 {
        HEIGHT - self.height
    }
}

pub fn plots(days: &[UsageDay]) -> [Plot; 4] {
    let bytes = if days.iter().any(|day| day.estimated) { "Bytes a day (estimated)" } else { "Bytes a day" };
    [
        plot("Storage", days, rough_size, &[("stored", |day| day.storage_bytes)]),
        plot("Partitions", days, thousands, &[("held", |day| day.partitions)]),
        plot("Messages a day", days, thousands, &[("in", |day| day.messages_in), ("out", |day| day.messages_out)]),
        plot(bytes, days, rough_size, &[("in", |day| day.bytes_in), ("out", |day| day.bytes_out)]),
    ]
}

fn plot(title: &'static str, days: &[UsageDay], show: fn(i64) -> String, all: &[Series]) -> Plot {
    let peak = days.iter().flat_map(|day| all.iter().map(move |(_, value)| value(day))).max().unwrap_or(0);
    let width = (DAY - 2) / all.len();
    let mut bars = Vec::new();
    for (n, day) in days.iter().enumerate() {
        for (series, (name, value)) in all.iter().enumerate().filter(|(_, (_, value))| value(day) > 0) {
            let height = (value(day) as f64 / peak as f64 * HEIGHT).ceil();
            let label = format!("{}: {} {name}", day.day, show(value(day)));
            bars.push(Bar { series, x: n * DAY + 1 + series * width, width, height, label });
        }
    }
    Plot { title, width: days.len() * DAY, peak: show(peak), legend: all.iter().map(|(name, _)| *name).collect(), bars }
}
