//! The table of owners, as a spreadsheet saves it or as it is pasted from one.

use model::choice;
use model::onboarding::{Assignment, MAX_ROWS};

/// How far down the header may be.
const TITLE_ROWS: usize = 20;

fn rows(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
}

/// The positions of the kind, the name and the team.
fn columns(header: &csv::StringRecord) -> Option<[usize; 3]> {
    let position = |name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name));
    Some([position("kind")?, position("name")?, position("team")?])
}

/// Without the mark that keeps a spreadsheet from running it.
fn cell(row: &csv::StringRecord, column: usize) -> &str {
    let text = row.get(column).unwrap_or_default();
    text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(text)
}

/// An error names its line.
pub fn read(text: &str) -> Result<Vec<Assignment>, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with("PK\u{3}\u{4}") {
        return Err("This is a spreadsheet's own file. Save it as CSV, or paste its cells.".into());
    }
    let header = |delimiter| {
        let mut rows = rows(text, delimiter);
        let header = rows.by_ref().take(TITLE_ROWS).flatten().find(|row| columns(row).is_some())?;
        Some((rows, columns(&header)?, header))
    };
    let found = [b',', b';', b'\t'].into_iter().find_map(header);
    let (rows, [kind, name, team], header) =
        found.ok_or("The sheet needs a header row with the columns kind, name and team.")?;
    let is_doubled = |own: &&str| header.iter().filter(|cell| cell.eq_ignore_ascii_case(own)).count() > 1;
    if let Some(own) = [kind, name, team].into_iter().map(|column| &header[column]).find(is_doubled) {
        return Err(format!("Two columns are headed “{own}”. Rename or remove one."));
    }
    let mut all = Vec::new();
    for row in rows {
        let row = row.map_err(|why| why.to_string())?;
        let start = row.position().map_or(0, |at| at.byte() as usize);
        let line = || {
            let blank = text[start..].len() - text[start..].trim_start_matches(['\r', '\n']).len();
            1 + text[..start + blank].matches('\n').count()
        };
        match [kind, name, team].map(|column| cell(&row, column)) {
            ["", "", ""] => {}
            _ if all.len() == MAX_ROWS => return Err(format!("A sheet has at most {MAX_ROWS} rows.")),
            // The csv crate reads on to the end from a quote that is never closed.
            _ if row.iter().any(|cell| cell.lines().skip(1).any(|line| line.matches([',', ';', '\t']).count() > 1)) => {
                return Err(format!("Line {}: a quote is not closed.", line()));
            }
            [_, "", _] => return Err(format!("Line {}: the name is missing.", line())),
            [kind, name, team] => {
                let kind =
                    choice::read(kind).map_err(|why| format!("Line {}: the kind is not known. {why}", line()))?;
                all.push(Assignment { kind, name: name.into(), team: team.into(), why: String::new() });
            }
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sheet_reads_the_same_however_it_was_saved() {
        let clean = read("kind,name,team\nnamespace,pay-,payments\nuser,\"CN=a,O=b\",\n").unwrap();
        assert_eq!((clean.len(), clean[1].name.as_str()), (2, "CN=a,O=b"));
        for saved in [
            "\u{feff}Owners, by team;;\r\n;;\r\nKind;Name;Team;Why\r\n\r\nNAMESPACE; pay- ;payments;x\r\n;;;\r\nUser;CN=a,O=b",
            "sep=\t\n\tTEAM\tname\tkind\n\tpayments\tpay-\tnamespace\n\t\tCN=a,O=b\tuser\n\n",
        ] {
            assert_eq!(read(saved).unwrap(), clean, "{saved}");
        }
        assert!(read("kind,name,team\r\n\r\ntopics and more,a,b").unwrap_err().starts_with("Line 3"));
        assert!(read("kind,name,team\ntopic,a,b,\"x\ntopic,c,d\n").unwrap_err().contains("quote"));
        assert!(read("kind,name,team,Team\ntopic,a,b,c").unwrap_err().contains("Two columns"));
        assert!(read("topic,a,b").unwrap_err().contains("header"));
    }
}
