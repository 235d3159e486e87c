//! The month's spend, adding up day by day towards its budget.

use std::time::Duration;

use askama::Template;
use askama::filters::HtmlSafe;
use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::{Amount, Cents, Timestamp};
use paperclip_store::{Reader, Result};

use super::{Money, Ui};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The drawing is 100 by 100, and is stretched to fit. This much of it lies above the highest line.
const HEADROOM: f64 = 14.0;

#[derive(Template)]
#[template(path = "ui/chart.html")]
pub(crate) struct SpendChart {
    spent: Cost,
    budget: Amount,
    percent: f64,
    days: Vec<Day>,
    days_in_month: u64,
    first: String,
    last: String,
    /// What the top of the drawing stands for.
    top: Cents,
}

struct Day {
    label: String,
    cost: Cost,
    so_far: Cents,
}

impl HtmlSafe for SpendChart {}

fn label(day: Timestamp) -> String {
    day.date().format("%b %-d").to_string()
}

impl SpendChart {
    pub(crate) fn load(reader: &mut Reader, ui: &Ui) -> Result<Self> {
        let (start, end) = (ui.now.start_of_month(), ui.now.start_of_next_month());
        let (mut days, mut so_far) = (Vec::new(), Cents(0));
        for day in
            std::iter::successors(Some(start), |day| Some(day.plus(DAY))).take_while(|&day| day <= ui.now)
        {
            let cost = reader.cost_totals(ui.company.id, Some(day), Some(day.plus(DAY)))?.cost();
            so_far = Cents(so_far.0.saturating_add(cost.cents.0));
            days.push(Day { label: label(day), cost, so_far });
        }
        let summary = reader.cost_summary(ui.company.id, None, None)?;
        Ok(Self {
            spent: Cost { cents: summary.spend_cents, unpriced: summary.is_partly_unknown() },
            budget: summary.budget_cents,
            percent: summary.utilization_percent,
            top: so_far.max(Cents::whole(summary.budget_cents)).max(Cents(1)),
            days_in_month: end.since(start).as_secs() / DAY.as_secs(),
            first: label(start),
            last: label(end.minus(DAY)),
            days,
        })
    }

    fn x(&self, days: &usize) -> String {
        format!("{:.2}", *days as f64 * 100.0 / self.days_in_month as f64)
    }

    fn y(&self, cents: Cents) -> String {
        format!("{:.2}", 100.0 - cents.as_f64() / self.top.as_f64() * (100.0 - HEADROOM))
    }

    fn budget_y(&self) -> String {
        self.y(Cents::whole(self.budget))
    }

    fn line(&self) -> String {
        let points = self
            .days
            .iter()
            .zip(1..)
            .map(|(day, number)| format!(" L{} {}", self.x(&number), self.y(day.so_far)));
        format!("M0 100{}", points.collect::<String>())
    }
}
