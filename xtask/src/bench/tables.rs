//! The Markdown page.

use std::collections::BTreeSet;

use super::results::{Results, Row, Time};

/// The case with which those that have no peer are compared.
const BASELINE: &str = "uniform";

pub fn page(results: &Results) -> String {
    let mut page = format!(
        "# Grotto and its peers\n\n\
         Measured on one {} by `cargo xtask bench --peers`, which writes this page.\n\
         The peer is sppark for MSMs and NTTs, and bellperson with supraseal-c2 for proofs.\n\
         Times are medians in milliseconds, of wall time; a † marks a single run. The speed-up is the peer's time over Grotto's.\n\
         [benches/README.md](../../benches/README.md) says what each case times and how it is checked.\n\n\
         ![Speed-up by length](peers.svg)\n",
        results.card
    );
    for name in results.tables() {
        let cases = results.cases(name);
        let (compared, alone): (Vec<_>, Vec<_>) = cases
            .iter()
            .partition(|(_, rows)| rows.iter().any(|row| row.peer.is_some()));
        page += &format!("\n## {name}\n");
        page += &table(&compared, &["peer", "speed-up"], |row| {
            vec![
                row.peer.map(time),
                row.speed_up().map(|ratio| format!("**{ratio:.2}**")),
            ]
        });
        let baseline = cases.iter().find(|(case, _)| *case == BASELINE);
        page += &table(&alone, &["over uniform"], |row| {
            let uniform =
                baseline.and_then(|(_, rows)| rows.iter().find(|other| other.len == row.len));
            vec![uniform.map(|uniform| format!("{:.3}", row.ours.ms / uniform.ours.ms))]
        });
    }
    if !results.failures.is_empty() {
        page += &format!(
            "\n## Failures\n\n```text\n{}\n```\n",
            results.failures.join("\n")
        );
    }
    page
}

/// A line for each length. Each case has a column for our time, and then those that `more` fills.
fn table(
    cases: &[&(&str, Vec<&Row>)],
    headings: &[&str],
    more: impl Fn(&Row) -> Vec<Option<String>>,
) -> String {
    if cases.is_empty() {
        return String::new();
    }
    let mut text = "\n| Length |".to_owned();
    for (case, _) in cases {
        text += &format!(" Grotto: {case} | {} |", headings.join(" | "));
    }
    text += &format!(
        "\n|{}\n",
        "--:|".repeat(1 + cases.len() * (1 + headings.len()))
    );

    let lens: BTreeSet<_> = cases
        .iter()
        .flat_map(|(_, rows)| rows)
        .map(|row| row.len)
        .collect();
    for len in lens {
        text += &if len.is_power_of_two() {
            format!("| 2^{} |", len.ilog2())
        } else {
            format!("| {len} |")
        };
        for (_, rows) in cases {
            let cells = match rows.iter().find(|row| row.len == len) {
                Some(row) => [vec![Some(time(row.ours))], more(row)].concat(),
                None => vec![None; 1 + headings.len()],
            };
            text.extend(
                cells
                    .into_iter()
                    .map(|cell| format!(" {} |", cell.unwrap_or_default())),
            );
        }
        text += "\n";
    }
    text
}

/// Three significant digits, or all of the whole part.
fn time(Time { ms, runs }: Time) -> String {
    let decimals = (2.0 - ms.log10().floor()).max(0.0) as usize;
    format!("{ms:.decimals$}{}", if runs == 1 { "†" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_set_against_the_peer_or_else_uniform_scalars() {
        let mut results = Results::default();
        let lines = "row\tG1\tuniform\t1024\t2\t3\t5000\t1\nrow\tG1\tbits\t1024\t0.25\t9\nfailed\tG2\tno memory";
        results.read(lines).unwrap();
        let page = page(&results);
        for line in [
            "| 2^10 | 2.00 | 5000† | **2500.00** |",
            "| 2^10 | 0.250 | 0.125 |",
            "G2: no memory",
        ] {
            assert!(
                page.lines().any(|found| found == line),
                "{line} is not in {page}"
            );
        }
    }
}
