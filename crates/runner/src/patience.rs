//! How long an idle worker waits for work in one call. A proxy may cut a connection that is silent for less.

use std::time::{Duration, Instant};

use paperclip_protocol::Wait;

/// After this it tries the longest wait again, since the proxy may have changed.
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Patience {
    /// One cut alone may be the restart of one server among several.
    last_cut: Option<Duration>,
    shortened: Option<(Duration, Instant)>,
}

impl Patience {
    pub(crate) fn limit(&self) -> Duration {
        let shortened = self.shortened.filter(|(_, since)| since.elapsed() < REMEMBERED_FOR);
        shortened.map_or(Wait::LONGEST, |(limit, _)| limit)
    }

    pub(crate) fn held_for(&mut self, idle: Duration) {
        self.last_cut.take_if(|cut| idle > *cut);
    }

    pub(crate) fn cut_after(&mut self, idle: Duration) {
        let Some(earlier) = self.last_cut.replace(idle) else { return };
        let idle = idle.max(earlier);
        (self.last_cut, self.shortened) = (None, Some((idle / 2, Instant::now())));
        tracing::warn!(
            "A connection that had been idle for {:.1} s was cut, perhaps by a proxy. Nothing is lost, and the worker now asks every {:.1} s.",
            idle.as_secs_f64(),
            self.limit().as_secs_f64()
        );
    }
}
