//! A connection to PostgreSQL that waits only for the answers which are needed.
//!
//! A company is locked for as long as its command takes, and most of that would be round trips. So writes travel with
//! the next read or with the commit, and reads that do not depend on each other travel together. Diesel's connections
//! wait for every statement.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use diesel::pg::Pg;
use diesel::query_builder::QueryFragment;
use diesel_async::async_connection_wrapper::BlockOn;
use futures_util::future::{BoxFuture, Either, MaybeDone, maybe_done, select};
use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::{Client, Statement};

use super::EachRow;
use super::allowance::Allowance;
use super::cells::Cursor;
use super::postgres::ThreadRuntime;
use super::wire::{Row, Shape, render};
use crate::{Error, Result};

/// So that a command of many writes does not keep them all in memory.
const MAX_UNANSWERED: usize = 256;

type Socket = BoxFuture<'static, Result<(), tokio_postgres::Error>>;

#[derive(Default)]
struct Answer {
    rows: Vec<Row>,
    changed: u64,
    /// Its rows went past the allowance, so the rest were dropped.
    is_cut: bool,
}

/// With whether anybody will ask for its answer.
type Request = (MaybeDone<BoxFuture<'static, Result<Answer, tokio_postgres::Error>>>, bool);

pub(crate) struct Pipeline {
    client: Arc<Client>,
    socket: Socket,
    prepared: HashMap<Shape, Statement>,
    unanswered: VecDeque<Request>,
    answers: VecDeque<Answer>,
    /// After a failure PostgreSQL would take COMMIT for ROLLBACK, so nothing more may succeed here.
    failure: Option<Error>,
    pub(super) allowance: Allowance,
}

impl Pipeline {
    pub(super) fn new(client: Client, socket: Socket) -> Self {
        let (prepared, unanswered, answers, failure, allowance) = Default::default();
        Self { client: client.into(), socket, prepared, unanswered, answers, failure, allowance }
    }

    fn wait<T>(&mut self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let outcome = match ThreadRuntime.block_on(select(&mut self.socket, std::pin::pin!(work))) {
            Either::Left((closed, _)) => {
                closed.map_err(Error::from).and(Err(Error::Unavailable("the connection closed".to_owned())))
            }
            Either::Right((done, _)) => done.map_err(Error::from),
        };
        outcome.inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Waits for every answer.
    pub(super) fn settle(&mut self) -> Result<()> {
        let unanswered = std::mem::take(&mut self.unanswered);
        let answers = self.wait(async {
            let mut answers = Vec::new();
            for (mut request, wanted) in unanswered {
                (&mut request).await;
                answers
                    .extend(std::pin::Pin::new(&mut request).take_output().transpose()?.filter(|_| wanted));
            }
            Ok(answers)
        })?;
        self.answers.extend(answers);
        Ok(())
    }

    fn enqueue(&mut self, request: BoxFuture<'static, Result<Answer, tokio_postgres::Error>>, wanted: bool) {
        let mut request = maybe_done(request);
        // tokio-postgres gives a request its place in line when it is first polled.
        (&mut request).now_or_never();
        self.unanswered.push_back((request, wanted));
    }

    fn prepare(&mut self, shape: Shape) -> Result<Statement> {
        if let Some(statement) = self.prepared.get(&shape) {
            return Ok(statement.clone());
        }
        self.settle()?;
        let statement = self.wait(Arc::clone(&self.client).prepare_typed(&shape.sql, &shape.types))?;
        self.prepared.insert(shape, statement.clone());
        Ok(statement)
    }

    fn send(&mut self, query: &dyn QueryFragment<Pg>, wanted: bool) -> Result<()> {
        if self.unanswered.len() >= MAX_UNANSWERED {
            self.settle()?;
        }
        let ((shape, parameters), client) = (render(query)?, Arc::clone(&self.client));
        let statement =
            if query.is_safe_to_cache_prepared(&Pg)? { Ok(self.prepare(shape)?) } else { Err(shape) };
        let mut allowance = self.allowance;
        let request = async move {
            let mut stream = std::pin::pin!(match statement {
                Ok(prepared) => client.query_raw(&prepared, parameters).await?,
                Err(Shape { sql, types }) =>
                    client.query_typed_raw(&sql, parameters.into_iter().zip(types)).await?,
            });
            let mut rows = Vec::new();
            while let Some(row) = stream.try_next().await? {
                if allowance.spend(row.raw_size_bytes()).is_err() {
                    return Ok(Answer { is_cut: true, ..Answer::default() });
                }
                rows.push(Row(row));
            }
            Ok(Answer { rows, changed: stream.rows_affected().unwrap_or(0), is_cut: false })
        };
        self.enqueue(request.boxed(), wanted);
        Ok(())
    }

    /// Sends a read, whose answer [`Self::receive`] takes.
    pub(super) fn ask(&mut self, query: &dyn QueryFragment<Pg>) -> Result<()> {
        self.send(query, true)
    }

    fn next_answer(&mut self) -> Result<Answer> {
        if !self.unanswered.is_empty() {
            self.settle()?;
        }
        self.answers.pop_front().ok_or_else(|| Error::Failed("an answer is missing".to_owned()))
    }

    pub(super) fn receive(&mut self, each: EachRow) -> Result<()> {
        let answer = self.next_answer()?;
        if answer.is_cut {
            return Err(Error::TooLarge);
        }
        answer.rows.iter().try_for_each(|row| each(&mut Cursor::<_, Pg>::new(row)))
    }

    pub(super) fn read(&mut self, query: &dyn QueryFragment<Pg>, each: EachRow) -> Result<()> {
        self.ask(query)?;
        self.receive(each)
    }

    /// Ends a round of reads that were sent together, of which a failure may have left some unread.
    pub(super) fn forget_answers(&mut self) -> Result<()> {
        self.settle()?;
        self.answers.clear();
        Ok(())
    }

    /// A failure shows at the next read, or at the commit.
    pub(super) fn write(&mut self, statement: &dyn QueryFragment<Pg>) -> Result<()> {
        self.send(statement, false)
    }

    pub(super) fn write_counting(&mut self, statement: &dyn QueryFragment<Pg>) -> Result<usize> {
        self.ask(statement)?;
        Ok(self.next_answer()?.changed.try_into().unwrap_or(usize::MAX))
    }

    /// Undoes a statement that failed, unless it was the connection that did.
    pub(super) fn recover(&mut self, rollback: &'static str) -> Result<()> {
        self.failure.take_if(|failure| matches!(failure, Error::Failed(_) | Error::Busy));
        self.answers.clear();
        self.run(rollback)
    }

    /// Runs plain SQL after all that is unsent, and waits for it.
    pub(super) fn run(&mut self, sql: impl Into<String>) -> Result<()> {
        let (client, sql) = (Arc::clone(&self.client), sql.into());
        self.enqueue(
            async move { client.batch_execute(&sql).await.map(|()| Answer::default()) }.boxed(),
            false,
        );
        self.settle()
    }
}
