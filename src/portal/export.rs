//! Files to download, written a page at a time so that their size doesn't matter.

use futures_util::stream::{self, BoxStream, StreamExt};
use model::word_enum;
use serde::{Deserialize, Serialize};
use store::Page;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use utoipa::IntoParams;

use super::{Error, Result};

word_enum! {
    Format { Csv, Json }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    #[param(inline)]
    pub format: Format,
}

/// Something that fills rows of a CSV file.
pub trait Record: Serialize + Send + 'static {
    /// The header line.
    const COLUMNS: &str;

    fn rows(&self) -> Vec<Vec<String>>;
}

pub struct Download {
    pub file_name: String,
    pub format: Format,
    /// An error breaks the transfer off, so that a part never passes for the whole.
    pub body: BoxStream<'static, Result<Vec<u8>>>,
}

impl Download {
    pub(super) fn csv<T: Record>(name: &str, record: T) -> Self {
        let page = Page { items: vec![record], next_cursor: None };
        Self::paged(name, Format::Csv, page, |_| async { Ok(Page { items: Vec::new(), next_cursor: None }) })
    }

    /// The caller reads the first page, so that a refusal comes before the answer has begun.
    pub(super) fn paged<T: Record, F: Future<Output = Result<Page<T>>> + Send + 'static>(
        name: &str,
        format: Format,
        first: Page<T>,
        read: impl Fn(String) -> F + Send + 'static,
    ) -> Self {
        let rest = stream::try_unfold(first.next_cursor, move |cursor| {
            let page = cursor.map(&read);
            async move {
                let Some(page) = page else { return Ok(None) };
                page.await.map(|page| Some((page.items, page.next_cursor)))
            }
        });
        let mut written = 0;
        let pages = stream::iter([Ok(first.items)]).chain(rest).map(move |items| match format {
            Format::Csv => csv_rows(&items?),
            Format::Json => json_items(&items?, &mut written),
        });
        let (start, end) = match format {
            Format::Csv => (format!("{}\r\n", T::COLUMNS), ""),
            Format::Json => ("[".into(), "\n]\n"),
        };
        let body = stream::iter([Ok(start.into_bytes())]).chain(pages).chain(stream::iter([Ok(end.into())]));
        Self { file_name: format!("{name}.{format}"), format, body: body.boxed() }
    }
}

/// A time as a cell.
pub fn stamp(at: impl Into<Option<OffsetDateTime>>) -> String {
    at.into().and_then(|at| at.format(&Rfc3339).ok()).unwrap_or_default()
}

fn csv_rows<T: Record>(items: &[T]) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in items.iter().flat_map(Record::rows) {
        writer.write_record(row.into_iter().map(defuse)).map_err(Error::internal)?;
    }
    writer.into_inner().map_err(|error| Error::internal(error.into_error()))
}

fn json_items<T: Serialize>(items: &[T], written: &mut usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        bytes.extend(if *written == 0 { "\n" } else { ",\n" }.bytes());
        serde_json::to_writer(&mut bytes, item).map_err(Error::internal)?;
        *written += 1;
    }
    Ok(bytes)
}

/// Keeps a spreadsheet from running a cell as a formula.
fn defuse(cell: String) -> String {
    let risky = cell.starts_with(['\t', '\r', '\n']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if risky { format!("'{cell}") } else { cell }
}
