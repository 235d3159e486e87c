//! Hints that something has changed. A notice only means "look now": the database has the facts.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use paperclip_core::control::CompanyId;
use tokio::sync::watch;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Notice {
    /// A wake-up may be ready.
    Work,
    /// A run may have been stopped.
    Stop,
    /// Something has been set for a later time.
    Timer,
    Activity,
    /// A webhook has something to deliver.
    Delivery,
    /// A chat has a new message, or more of a reply.
    Chat,
}

impl Notice {
    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// A set of notices. As text it is a number, followed by a `company:number` for each that concerns one company.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Notices {
    for_everybody: u8,
    for_one: BTreeSet<(CompanyId, u8)>,
}

impl Notices {
    pub(crate) fn all() -> Self {
        Self { for_everybody: u8::MAX, for_one: BTreeSet::new() }
    }

    /// Anything may have happened, but only these companies have new activity.
    pub(crate) fn all_with_activity_in(companies: Vec<CompanyId>) -> Self {
        let activity = Notice::Activity.bit();
        Self { for_everybody: !activity, for_one: companies.into_iter().map(|id| (id, activity)).collect() }
    }

    pub(crate) fn add(&mut self, notice: Notice) {
        self.for_everybody |= notice.bit();
    }

    /// It disturbs only those who follow this company.
    pub(crate) fn add_for(&mut self, company: CompanyId, notice: Notice) {
        self.for_one.insert((company, notice.bit()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let for_everybody = words.next()?.parse().ok()?;
        let for_one = words.map(|word| {
            let (company, bit) = word.split_once(':')?;
            Some((company.parse().ok()?, bit.parse().ok()?))
        });
        Some(Self { for_everybody, for_one: for_one.collect::<Option<_>>()? })
    }
}

impl fmt::Display for Notices {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.for_everybody)?;
        self.for_one.iter().try_for_each(|(company, bit)| write!(out, " {company}:{bit}"))
    }
}

/// The bell for one kind of notice in one company.
#[derive(Default)]
pub(crate) struct CompanyBell {
    pub(crate) bell: watch::Sender<()>,
    /// Its listeners look one at a time, so that however many they are, they hold up no other company's reads.
    pub(crate) looking: tokio::sync::Mutex<()>,
}

type CompanyBells = HashMap<(CompanyId, u8), Weak<CompanyBell>>;

#[derive(Default)]
pub(crate) struct Bells {
    /// One for each kind of notice.
    of_instance: [watch::Sender<()>; 6],
    of_companies: Mutex<CompanyBells>,
}

impl Bells {
    fn of_companies(&self) -> MutexGuard<'_, CompanyBells> {
        self.of_companies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn ring(&self, notices: &Notices) {
        if notices.is_empty() {
            return;
        }
        for (place, bell) in self.of_instance.iter().enumerate() {
            if notices.for_everybody & (1 << place) != 0 {
                bell.send_replace(());
            }
        }
        for (key @ (_, bit), followed) in self.of_companies().iter() {
            if (notices.for_everybody & bit != 0 || notices.for_one.contains(key))
                && let Some(followed) = followed.upgrade()
            {
                followed.bell.send_replace(());
            }
        }
    }

    pub(crate) fn listen(&self, notice: Notice) -> watch::Receiver<()> {
        self.of_instance[notice as usize].subscribe()
    }

    pub(crate) fn of_company(&self, company: CompanyId, notice: Notice) -> Arc<CompanyBell> {
        let mut bells = self.of_companies();
        bells.retain(|_, bell| bell.strong_count() > 0);
        let known = bells.entry((company, notice.bit())).or_default();
        let bell = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&bell);
        bell
    }
}

#[cfg(test)]
mod tests {
    use paperclip_core::control::{CompanyId, Uuid};

    use super::{Bells, Notice, Notices};

    #[test]
    fn a_notice_for_one_company_disturbs_no_other_in_any_process() {
        let (bells, [ours, theirs]) = (Bells::default(), [1, 2].map(|id| CompanyId(Uuid::from_u128(id))));
        let followed = [ours, theirs].map(|company| bells.of_company(company, Notice::Activity));
        let mut listeners = followed.each_ref().map(|followed| followed.bell.subscribe());
        let mut rung_by = |notices: Notices| {
            bells.ring(&Notices::parse(&notices.to_string()).unwrap());
            listeners.each_mut().map(|listener| listener.borrow_and_update().has_changed())
        };
        let mut notices = Notices::default();
        notices.add(Notice::Work);
        notices.add_for(ours, Notice::Activity);
        notices.add_for(theirs, Notice::Chat);
        assert_eq!(rung_by(notices), [true, false]);
        assert_eq!(rung_by(Notices::all_with_activity_in(vec![theirs])), [false, true]);
        assert_eq!(rung_by(Notices::all()), [true, true]);
    }
}
