//! Reading the lines that `benches/peers` prints.

use anyhow::{Context, Result, bail, ensure};

/// A median, and the number of runs behind it.
#[derive(Clone, Copy)]
pub struct Time {
    pub ms: f64,
    pub runs: u32,
}

pub struct Row {
    pub table: String,
    pub case: String,
    pub len: u64,
    pub ours: Time,
    pub peer: Option<Time>,
}

impl Row {
    /// The peer's time over ours.
    pub fn speed_up(&self) -> Option<f64> {
        Some(self.peer?.ms / self.ours.ms)
    }
}

#[derive(Default)]
pub struct Results {
    pub card: String,
    pub rows: Vec<Row>,
    pub failures: Vec<String>,
}

impl Results {
    /// Adds a run's lines. A row replaces an earlier one of its case and length.
    pub fn read(&mut self, text: &str) -> Result<()> {
        (1..).zip(text.lines()).try_for_each(|(number, line)| {
            self.read_line(line)
                .with_context(|| format!("line {number}"))
        })
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        let time = |ms: &str, runs: &str| {
            let (ms, runs) = (ms.parse::<f64>()?, runs.parse()?);
            ensure!(ms.is_finite() && ms > 0.0, "{ms} is not a time");
            Ok(Time { ms, runs })
        };
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["card", name] => {
                ensure!(
                    self.card.is_empty() || self.card == name,
                    "the results are from different cards"
                );
                self.card = name.to_owned();
            }
            ["failed", what, why] => self.failures.push(format!("{what}: {why}")),
            ["row", table, case, len, ms, runs, ref peer @ ..] => {
                let peer = match peer {
                    [] => None,
                    [ms, runs] => Some(time(ms, runs)?),
                    _ => bail!("the peer's time must have two fields"),
                };
                let len = len.parse::<std::num::NonZeroU64>()?.get();
                let row = Row {
                    table: table.to_owned(),
                    case: case.to_owned(),
                    len,
                    ours: time(ms, runs)?,
                    peer,
                };
                match self
                    .rows
                    .iter_mut()
                    .find(|old| old.table == table && old.case == case && old.len == len)
                {
                    Some(old) => *old = row,
                    None => self.rows.push(row),
                }
            }
            ["row", ..] => bail!("the row is cut short"),
            // The peers and the driver may print too.
            _ => {}
        }
        Ok(())
    }

    /// The tables' names, in the order of their first rows.
    pub fn tables(&self) -> Vec<&str> {
        distinct(self.rows.iter().map(|row| &*row.table))
    }

    /// Each case of `table`, with its rows by length.
    pub fn cases(&self, table: &str) -> Vec<(&str, Vec<&Row>)> {
        let rows = || self.rows.iter().filter(|row| row.table == table);
        let with_rows = |case| {
            let mut rows: Vec<_> = rows().filter(|row| row.case == case).collect();
            rows.sort_by_key(|row| row.len);
            (case, rows)
        };
        distinct(rows().map(|row| &*row.case))
            .into_iter()
            .map(with_rows)
            .collect()
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_row_replaces_an_earlier_one() {
        let mut results = Results::default();
        results
            .read("card\tA\nrow\tNTT\tcoset\t1024\t2\t3\t4\t3\nnoise\n")
            .unwrap();
        results
            .read("card\tA\nrow\tNTT\tcoset\t1024\t1\t3\t4\t3\n")
            .unwrap();
        let speed_ups: Vec<_> = results.rows.iter().map(Row::speed_up).collect();
        assert_eq!(speed_ups, [Some(4.0)]);
    }

    #[test]
    fn damaged_rows_and_mixed_cards_are_refused() {
        for text in [
            "card\tA\ncard\tB",
            "row\tNTT\tcoset\t1024\t2",
            "row\tNTT\tcoset\t8\t2\t3\t4",
            "row\tNTT\tcoset\t8\t0\t3",
        ] {
            assert!(Results::default().read(text).is_err(), "{text}");
        }
    }
}
