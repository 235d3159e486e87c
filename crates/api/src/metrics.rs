//! Prometheus metrics. Those of requests are this process's own. The rest are read from the database at each
//! scrape, so they cover every worker, and any server gives the same.

use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::routing::get;
use paperclip_store::{Store, Vitals};
use prometheus::{
    GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, TEXT_FORMAT, TextEncoder,
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

static REQUESTS: LazyLock<prometheus::Result<HistogramVec>> = LazyLock::new(|| {
    let seconds = vec![0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];
    let options =
        HistogramOpts::new("request_duration_seconds", "Time from a request's head to its answer's.");
    HistogramVec::new(options.buckets(seconds), &["method", "route", "status"])
});

pub(crate) fn count_request(method: &str, route: &str, status: StatusCode, took: Duration) {
    if let Ok(requests) = &*REQUESTS {
        requests.with_label_values(&[method, route, status.as_str()]).observe(took.as_secs_f64());
    }
}

/// Serves `/metrics` to anybody, until `shutdown` is cancelled.
pub async fn serve_metrics(listener: TcpListener, store: Store, shutdown: CancellationToken) {
    let scrape = |State(store): State<Store>| async move {
        let vitals = store.vitals().await.inspect_err(|error| tracing::warn!("{error}")).ok();
        let text = render(vitals).map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()));
        text.map(|text| ([(header::CONTENT_TYPE, TEXT_FORMAT)], text))
    };
    crate::connections::serve(
        listener,
        Router::new().route("/metrics", get(scrape)).with_state(store),
        &shutdown,
    )
    .await;
}

fn render(vitals: Option<Vitals>) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("paperclip".to_owned()), None)?;
    if let Ok(requests) = &*REQUESTS {
        registry.register(Box::new(requests.clone()))?;
    }
    let up = gauge(&registry, "database_up", "Whether the database answered this scrape.", &[])?;
    up.with_label_values::<&str>(&[]).set(u8::from(vitals.is_some()).into());
    if let Some(vitals) = vitals {
        describe_pools(&registry, &vitals)?;
        describe_companies(&registry, &vitals)?;
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

fn gauge(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> prometheus::Result<GaugeVec> {
    let gauge = GaugeVec::new(Opts::new(name, help), labels)?;
    registry.register(Box::new(gauge.clone())).map(|()| gauge)
}

fn describe_pools(registry: &Registry, vitals: &Vitals) -> prometheus::Result<()> {
    let depth =
        gauge(registry, "queue_depth", "Wake-ups that are ready for a worker, or held.", &["pool", "state"])?;
    let age = gauge(
        registry,
        "queue_age_seconds",
        "Time since the oldest of them was queued.",
        &["pool", "state"],
    )?;
    let slots = gauge(registry, "pool_slots", "Slots of the live workers that serve a pool.", &["pool"])?;
    let set_line = |pool: &str, state, wakeups: u32, waited: Duration| {
        depth.with_label_values(&[pool, state]).set(wakeups.into());
        age.with_label_values(&[pool, state]).set(waited.as_secs_f64());
    };
    for worker in &vitals.workers {
        for pool in &worker.pools {
            slots.with_label_values(&[pool]).add(worker.slots.into());
            // An empty line is zero rather than absent.
            for state in ["ready", "held"] {
                set_line(pool, state, 0, Duration::ZERO);
            }
        }
    }
    for line in &vitals.lines {
        slots.with_label_values(&[&line.pool]);
        set_line(
            &line.pool,
            if line.held { "held" } else { "ready" },
            line.depth,
            vitals.now.since(line.oldest),
        );
    }
    Ok(())
}

fn describe_companies(registry: &Registry, vitals: &Vitals) -> prometheus::Result<()> {
    let info = gauge(registry, "company_info", "A company's name.", &["company", "name"])?;
    let live = gauge(registry, "runs_live", "Runs that have started and not ended.", &["company"])?;
    let spend = gauge(registry, "month_spend_cents", "Spend in this calendar month, in UTC.", &["company"])?;
    let tokens = gauge(registry, "month_tokens", "Tokens used in this month.", &["company"])?;
    let budget = gauge(registry, "month_budget_cents", "The monthly cap; 0 is none.", &["company"])?;
    for (company, live_runs, used) in &vitals.companies {
        let id = company.id.to_string();
        info.with_label_values(&[&id, &company.name]).set(1.0);
        live.with_label_values(&[&id]).set((*live_runs).into());
        spend.with_label_values(&[&id]).set(used.cents.as_f64());
        tokens.with_label_values(&[&id]).set(used.tokens.0 as f64);
        budget.with_label_values(&[&id]).set(company.budget_monthly_cents.0 as f64);
    }
    let ended = IntCounterVec::new(Opts::new("runs_total", "Runs that have ended."), &["company", "status"])?;
    for &((company, status), runs) in &vitals.ended_runs {
        ended.with_label_values(&[company.to_string().as_str(), status.as_str()]).inc_by(runs.unsigned_abs());
    }
    registry.register(Box::new(ended))
}
