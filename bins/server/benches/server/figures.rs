//! Taking figures, and showing them side by side.

use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub const PEER: &str = "peer";

/// The only unit of which more is better.
pub const PER_SECOND: &str = "/s";

#[derive(PartialEq)]
struct Label {
    name: String,
    unit: &'static str,
}

static REPORTED: Mutex<Vec<(Label, f64)>> = Mutex::new(Vec::new());

pub fn report(name: &str, value: f64, unit: &'static str) {
    eprintln!("{name}: {value:.2} {unit}");
    REPORTED.lock().unwrap().push((Label { name: name.to_owned(), unit }, value));
}

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

/// The median of what `measure` returns. A slow server gets fewer rounds, and never under three.
pub fn median_ms(rounds: usize, mut measure: impl FnMut(usize) -> Duration) -> f64 {
    let began = Instant::now();
    let rounds = (0..rounds).take_while(|&round| round < 3 || began.elapsed() < Duration::from_secs(20));
    let mut times: Vec<_> = rounds.map(&mut measure).collect();
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

pub fn report_median(name: &str, rounds: usize, measure: impl FnMut(usize) -> Duration) {
    report(name, median_ms(rounds, measure), "ms");
}

#[derive(Default)]
pub struct Table {
    columns: Vec<&'static str>,
    labels: Vec<Label>,
    cells: Vec<(usize, &'static str, f64)>,
}

impl Table {
    /// Puts what has been reported since the last call into a column.
    pub fn collect(&mut self, column: &'static str) {
        self.columns.extend((!self.columns.contains(&column)).then_some(column));
        for (label, value) in REPORTED.lock().unwrap().drain(..) {
            let row = self.labels.iter().position(|known| *known == label).unwrap_or(self.labels.len());
            self.labels.extend((row == self.labels.len()).then_some(label));
            self.cells.push((row, column, value));
        }
    }

    fn cell(&self, row: usize, column: &str) -> Option<f64> {
        self.cells.iter().find(|cell| (cell.0, cell.1) == (row, column)).map(|cell| cell.2)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.set_header([""].iter().chain(&self.columns));
        for (row, Label { name, unit }) in self.labels.iter().enumerate() {
            let cells = self.columns.iter().map(|&column| {
                let Some(value) = self.cell(row, column) else { return String::new() };
                let peers = self.cell(row, PEER).filter(|_| column != PEER);
                let better =
                    peers.map(|peers| if *unit == PER_SECOND { value / peers } else { peers / value });
                format!(
                    "{value:.2} {unit}{}",
                    better.map(|times| format!(" ({times:.0}×)")).unwrap_or_default()
                )
            });
            table.add_row([name.clone()].into_iter().chain(cells));
        }
        table.fmt(out)
    }
}
