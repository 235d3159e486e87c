//! Following a company as it changes, for the event streams of the API and the pages.

use std::time::Duration;

use futures_util::Stream;
use futures_util::stream::unfold;
use paperclip_core::control::CompanyId;
use tokio::time::{sleep, timeout};

use crate::{Caller, Notice, Reader, Result, Store};

/// The backstop for a lost notice.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// Keeps a storm of changes from becoming a storm of reads.
const PACE: Duration = Duration::from_millis(20);

impl Store {
    /// Looks at once, and again after each such notice. `look` is given the last thing that it found, and finds None
    /// if there is nothing new. Each look checks the token again, so the stream ends when that is revoked.
    pub fn follow<T: Clone + Send + 'static, Look>(
        &self,
        caller: Caller,
        company: CompanyId,
        notice: Notice,
        look: Look,
    ) -> impl Stream<Item = T> + use<T, Look>
    where
        Look: FnOnce(&mut Reader, Option<T>) -> Result<Option<T>> + Clone + Send + 'static,
    {
        let (store, followed) = (self.clone(), self.bells.of_company(company, notice));
        unfold(None, move |last: Option<T>| {
            let (store, caller, followed, look) =
                (store.clone(), caller.clone(), followed.clone(), look.clone());
            async move {
                let mut bell = followed.bell.subscribe();
                loop {
                    let turn = followed.looking.lock().await;
                    bell.mark_unchanged();
                    let (look, last) = (look.clone(), last.clone());
                    if let Some(news) = store.read(caller.clone(), |reader| look(reader, last)).await.ok()? {
                        return Some((news.clone(), Some(news)));
                    }
                    drop(turn);
                    sleep(PACE).await;
                    timeout(LOOK_AGAIN, bell.changed()).await.ok();
                }
            }
        })
    }
}
