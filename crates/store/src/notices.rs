//! Hints that something has changed. A notice only means "look now": the database has the facts.

use tokio::sync::watch;

#[derive(Debug, Clone, Copy)]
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

/// A set of notices.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Notices(u8);

impl Notices {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(u8::MAX);

    pub(crate) fn add(&mut self, notice: Notice) {
        self.0 |= 1 << notice as u8;
    }

    pub(crate) fn bits(self) -> u8 {
        self.0
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self(bits)
    }
}

/// One bell for each kind of notice.
#[derive(Default)]
pub(crate) struct Bells([watch::Sender<()>; 6]);

impl Bells {
    pub(crate) fn ring(&self, notices: Notices) {
        let rung = self.0.iter().enumerate().filter(|&(bit, _)| notices.0 & (1 << bit) != 0);
        rung.for_each(|(_, bell)| bell.send_replace(()));
    }

    pub(crate) fn listen(&self, notice: Notice) -> watch::Receiver<()> {
        self.0[notice as usize].subscribe()
    }
}
