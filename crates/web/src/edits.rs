//! Keeping two people's edits apart. A form carries a digest of what each field showed, so that it changes only
//! what was touched, and says so where somebody else has touched the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use paperclip_core::control::{Decided, Refusal};

use crate::typed::Typed;

/// The name of the field that has this one's digest.
pub(crate) fn was(name: &str) -> String {
    format!("was.{name}")
}

/// A browser changes how lines end, so that does not count.
pub(crate) fn digest(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.replace("\r\n", "\n").replace('\r', "\n").hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

impl Typed {
    pub(crate) fn is_untouched(&self, name: &str) -> bool {
        self.get(&was(name)) == digest(self.get(name))
    }

    /// Whether its field was changed, and somebody else has made it `stored` since it was shown.
    pub(crate) fn clashes(&self, name: &str, stored: &str) -> bool {
        let [shown, theirs] = [self.get(&was(name)), &digest(stored)].map(str::to_owned);
        !shown.is_empty() && !self.is_untouched(name) && theirs != shown && theirs != digest(self.get(name))
    }

    /// What was sent, with each untouched field as it is `stored` now.
    pub(crate) fn over(&self, stored: &Self) -> Decided<Self> {
        let mut merged = self.clone();
        for (name, value) in stored.pairs() {
            if self.clashes(name, value) {
                let message = format!(
                    "`{name}` was changed by somebody else meanwhile, so nothing was saved. Save again to replace that with yours."
                );
                return Err(Refusal::conflict("changed_meanwhile", message).with("field", name));
            }
            if self.is_untouched(name) {
                merged = merged.with(name, value);
            }
        }
        Ok(merged)
    }
}
