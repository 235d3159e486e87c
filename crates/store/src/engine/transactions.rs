//! How a thread runs commands on its connection to PostgreSQL.
//!
//! A command first runs in a transaction of its own. If the lock that it asks for is taken, it is undone and joins that
//! lock's line. A line's commands run again from the start, and commit together.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select};
use diesel::sql_query;

use super::lines::{Lock, Place};
use super::postgres::{Manner, Server, Session};
use super::threads::{Errand, Errands, fresh};
use super::{Connection, Db};
use crate::notices::{Bells, Notices};
use crate::{Error, Result};

/// Each has a savepoint, and every other session slows down once a transaction has more than 64.
const MAX_GROUP: usize = 32;
const LONGEST_GROUP: Duration = Duration::from_millis(50);

pub(super) struct Transactions {
    server: Server,
    manner: &'static Manner,
    bells: Arc<Bells>,
    /// Only a session that is known to be sound is kept.
    idle: Option<Box<Session>>,
}

fn session_of(db: &mut Db) -> Result<&mut Session> {
    match &mut db.connection {
        Connection::Postgres(session) => Ok(session),
        Connection::Sqlite(_) => Err(Error::Failed("a connection changed its engine".to_owned())),
    }
}

impl Transactions {
    pub(super) fn new(server: Server, manner: &'static Manner, bells: Arc<Bells>) -> Self {
        Self { server, manner, bells, idle: None }
    }

    pub(super) fn serve(mut self, errands: &Errands) {
        for errand in errands.iter().filter_map(fresh) {
            self.run_alone(errand);
        }
    }

    pub(super) fn serve_with_lines(
        mut self,
        errands: &Errands,
        ready: &Receiver<Lock>,
        ticks: &Receiver<Instant>,
    ) {
        loop {
            select! {
                recv(errands) -> errand => match errand.map(fresh) {
                    Ok(Some(errand)) => self.run_alone(errand),
                    Ok(None) => {}
                    Err(_) => return,
                },
                recv(ready) -> lock => match lock {
                    Ok(lock) => self.run_line(&self.server.lines.serve(lock)),
                    Err(_) => return,
                },
                recv(ticks) -> _ => self.server.lines.refuse_overdue(),
            }
        }
    }

    fn begin(&mut self) -> Result<Db> {
        // One that broke while idle shows it at BEGIN, when trying again is still safe.
        let begin = |mut session: Box<Session>| session.pipeline.run(self.manner.begin).map(|()| session);
        let session = match self.idle.take().map(begin) {
            Some(Ok(session)) => session,
            _ => begin(self.server.session(self.manner)?)?,
        };
        Ok(Db::new(Connection::Postgres(session)))
    }

    fn end(&mut self, mut db: Db, keep: bool) -> Result<()> {
        let notices = if keep { std::mem::take(&mut db.notices) } else { Notices::default() };
        let end = match keep {
            false => "ROLLBACK".to_owned(),
            true if notices.is_empty() => "COMMIT".to_owned(),
            true => format!("NOTIFY paperclip, '{notices}'; COMMIT"),
        };
        if let Connection::Postgres(mut session) = db.connection {
            session.pipeline.run(end)?;
            session.forget_locks();
            self.idle = Some(session);
        }
        self.bells.ring(&notices);
        Ok(())
    }

    fn run_alone(&mut self, mut errand: Box<dyn Errand>) {
        let attempt = self.begin().and_then(|mut db| {
            let keep = errand.run(&mut db);
            let wanted = session_of(&mut db)?.wanted.take();
            self.end(db, keep && wanted.is_none()).map(|()| wanted)
        });
        match attempt {
            Ok(Some(lock)) => self.server.lines.join(lock, errand),
            done => errand.conclude(done.map(drop)),
        }
    }

    fn run_line(&mut self, place: &Place) {
        let mut group = Vec::new();
        let committed = self.begin().and_then(|mut db| {
            let is_locked = session_of(&mut db)?.wait_briefly_for(place.lock)?;
            let began = Instant::now();
            for _ in (0..MAX_GROUP).take_while(|_| is_locked && began.elapsed() < LONGEST_GROUP) {
                let Some(errand) = place.next_in_line() else { break };
                self.run_in_group(&mut db, errand, &mut group)?;
            }
            self.end(db, is_locked)
        });
        if committed.is_err() && group.is_empty() {
            // The database cannot be reached, and those who wait should hear of it.
            group.extend(std::iter::from_fn(|| place.next_in_line()));
        }
        for errand in group {
            errand.conclude(committed.clone());
        }
    }

    /// Its savepoint keeps its refusal or its failure from the rest of the group.
    fn run_in_group(
        &self,
        db: &mut Db,
        mut errand: Box<dyn Errand>,
        group: &mut Vec<Box<dyn Errand>>,
    ) -> Result<()> {
        let keep = db.execute(sql_query("SAVEPOINT errand")).is_ok() && errand.run(db);
        let session = session_of(db)?;
        let written = session.pipeline.settle();
        let is_kept = match (session.wanted.take(), written) {
            (_, Err(failure)) => {
                errand.conclude(Err(failure));
                false
            }
            (Some(another), Ok(())) => {
                self.server.lines.join(another, errand);
                false
            }
            (None, Ok(())) => {
                group.push(errand);
                keep
            }
        };
        if is_kept { Ok(()) } else { session.pipeline.recover("ROLLBACK TO errand") }
    }
}
