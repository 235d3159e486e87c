//! Importing a package, all or nothing.
//!
//! A small package is one transaction. A large one would hold SQLite's only writer for seconds, so it is first
//! rehearsed in a scratch database, and then written in short slices. Each slice records what it made, so that an
//! import which fails, or whose server dies, can be undone.

mod scratch;
mod steps;
mod undo;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use paperclip_core::control::imports::{self, Slice};
use paperclip_core::control::{Action, CompanyId, Uuid, authorize};
use paperclip_package::{Import, ImportAction, ImportPreview, Imported, Report};

use self::steps::Importing;
use crate::engine::Saved;
use crate::{Caller, Error, Idempotency, Result, Store, Writer};

/// A package of more parts than this is large.
const MAX_PARTS_AT_ONCE: usize = 1000;
const SLICE: Duration = Duration::from_millis(100);

fn is_large(import: &Import) -> bool {
    let package = &import.package;
    let others = package.library.len() + package.agents.len() + package.goals.len() + package.projects.len();
    others + package.tasks.len() + package.routines.len() > MAX_PARTS_AT_ONCE
}

/// Imports for real, so that it finds every refusal that an import would meet. Call it in a rehearsal.
fn rehearse(writer: &mut Writer, import: Arc<Import>) -> Result<(Option<Imported>, Report)> {
    authorize(&writer.actor, Action::ImportPackage)?;
    let mut importing = match Importing::begin(writer, import)? {
        Ok(importing) => importing,
        Err(report) => return Ok((None, report)),
    };
    while importing.step(writer)? {}
    Ok((Some(importing.finish(writer)?), importing.report))
}

/// An import between two of its transactions.
struct UnderWay {
    id: Uuid,
    import: Arc<Import>,
    /// From its first slice on, with the id of the latest.
    begun: Option<(Importing, Uuid)>,
    is_a_repeat: bool,
}

impl UnderWay {
    /// None if it needs another slice. It changes nothing in itself before it has its locks.
    fn advance(&mut self, writer: &mut Writer) -> Result<Option<Imported>> {
        authorize(&writer.actor, Action::ImportPackage)?;
        match self.begun.as_ref().map(|(importing, _)| importing.company.id).or(self.import.into) {
            Some(company) => writer.lock(company)?,
            None => writer.db.lock_company_list()?,
        }
        // The last slice may store a secret, which takes this lock too.
        if self.begun.as_ref().is_some_and(|(importing, _)| !importing.has_steps_left()) {
            writer.db.lock_company_list()?;
        }
        let (began, started) = (writer.now(), Instant::now());
        let mut importing = match self.begun.take() {
            Some((importing, latest)) => {
                imports::check_not_given_up(writer.db.latest_import_slice(self.id)?.as_ref(), latest)?;
                importing
            }
            None => match self.begin_once(writer)? {
                Ok(importing) => importing,
                Err(repeat) => {
                    self.is_a_repeat = true;
                    return Ok(Some(repeat));
                }
            },
        };
        while importing.step(writer)? {
            if is_large(&self.import) && (started.elapsed() > SLICE || !importing.has_steps_left()) {
                importing.report.check()?;
                let (id, made) = (writer.time.new_id(), std::mem::take(&mut importing.made));
                Slice { id, import_id: self.id, company_id: importing.company.id, made, created_at: began }
                    .insert(writer.db)?;
                self.begun = Some((importing, id));
                return Ok(None);
            }
        }
        let imported = importing.finish(writer)?;
        importing.report.check()?;
        writer.db.delete_import_slices(self.id)?;
        Ok(Some(imported))
    }

    /// A repeated request gets the same company, and none of its parts.
    fn begin_once(&self, writer: &mut Writer) -> Result<Result<Importing, Imported>> {
        let mut first = None;
        let company: CompanyId = writer.once_applied(|writer| {
            let importing =
                Importing::begin(writer, Arc::clone(&self.import))?.map_err(|report| refusal_in(&report))?;
            Ok(first.insert(importing).company.id)
        })?;
        if let Some(importing) = first {
            return Ok(Ok(importing));
        }
        imports::check_has_finished(writer.db.has_import_slices(company)?)?;
        Ok(Err(Imported::nothing(&writer.visible_company(company)?, ImportAction::Unchanged)))
    }
}

fn refusal_in(report: &Report) -> Error {
    report.check().map_or_else(Error::from, |()| Error::Failed("a refusal was not reported".to_owned()))
}

impl Store {
    pub async fn preview_import(&self, caller: Caller, import: Import) -> Result<ImportPreview> {
        let import = Arc::new(import);
        let shared = Arc::clone(&import);
        let (rehearsed, report) = match is_large(&import) {
            true => self.rehearse_in_scratch(caller, shared).await?,
            false => self.rehearse(caller, |writer| rehearse(writer, shared)).await?,
        };
        Ok(import.preview(rehearsed.as_ref(), &report))
    }

    /// `along_with` is a further command for the company, which commits with the last of the import.
    pub async fn import(
        &self,
        caller: Caller,
        import: Import,
        idempotency: Option<Idempotency>,
        along_with: impl FnOnce(&mut Writer, CompanyId) -> Result<()> + Clone + Send + 'static,
    ) -> Result<Imported> {
        let (import, id) = (Arc::new(import), self.time.new_id());
        let is_sliced = is_large(&import);
        if is_sliced {
            self.rehearse_in_scratch(caller.clone(), Arc::clone(&import)).await?.1.check()?;
        }
        let (under_way, idempotency) = (
            Arc::new(Mutex::new(UnderWay { id, import, begun: None, is_a_repeat: false })),
            Arc::new(idempotency),
        );
        let slice = move |writer: &mut Writer| {
            let mut under_way = under_way.lock().unwrap_or_else(PoisonError::into_inner);
            let is_first = under_way.begun.is_none();
            let imported = under_way
                .advance(writer.with_idempotency(is_first.then(|| (*idempotency).clone()).flatten()))?;
            if let Some(imported) = imported.as_ref().filter(|_| !under_way.is_a_repeat) {
                along_with(writer, imported.company.id.into())?;
            }
            Ok(imported)
        };
        loop {
            match self.write(caller.clone(), slice.clone()).await {
                Ok(Some(imported)) => return Ok(imported),
                Ok(None) => {}
                Err(error) => {
                    // If this fails too, the sweep does it.
                    while is_sliced && matches!(self.undo_part_of_import(id).await, Ok(true)) {}
                    return Err(error);
                }
            }
        }
    }
}
