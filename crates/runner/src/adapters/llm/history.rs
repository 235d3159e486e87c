//! A task's conversation, kept between runs and within the model's context.

use serde::{Deserialize, Serialize};

use super::exchange::Turn;

/// For a model whose context is not known. If that is less, its provider says so.
const USUAL_CONTEXT: u32 = 128_000;

/// Code and JSON take fewer bytes to a token than prose does.
const BYTES_PER_TOKEN: usize = 3;

/// What is kept for the next run. With a batch of the transcript it stays under the 1 MiB that proxies take.
const MAX_KEPT_BYTES: usize = 200_000;

const LEFT_OUT: &str = "(This answer is left out to save room. Call the tool again if you need it.)";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// Whose it is.
    model: String,
    /// As its server has told.
    pub(super) context_tokens: Option<u32>,
    /// The turns of each earlier run.
    earlier: Vec<Vec<Turn>>,
    #[serde(skip)]
    pub(super) current: Vec<Turn>,
}

fn size(turns: &[Turn]) -> usize {
    serde_json::to_vec(turns).map_or(0, |json| json.len())
}

impl History {
    pub(super) fn restore(state: Option<&str>, model: String) -> Self {
        let kept = state.and_then(|state| serde_json::from_str::<Self>(state).ok());
        kept.filter(|kept| kept.model == model).unwrap_or(Self { model, ..Self::default() })
    }

    pub(super) fn turns(&self) -> Vec<&Turn> {
        self.earlier.iter().flatten().chain(&self.current).collect()
    }

    /// Returns whether there were any.
    pub(super) fn forget_earlier_runs(&mut self) -> bool {
        !std::mem::take(&mut self.earlier).is_empty()
    }

    fn size(&self) -> usize {
        self.earlier.iter().map(|run| size(run)).sum::<usize>() + size(&self.current)
    }

    /// Leaves a quarter of the context for the answer. `fixed` is the size of the role and the tools.
    pub(super) fn fit(&mut self, fixed: usize) {
        let room = (self.context_tokens.unwrap_or(USUAL_CONTEXT) as usize * BYTES_PER_TOKEN * 3 / 4)
            .saturating_sub(fixed);
        // By far, since each cut spoils the provider's cache.
        if self.size() > room {
            self.shrink_to(room * 2 / 3);
        }
    }

    /// Returns whether there was anything to leave out.
    pub(super) fn halve(&mut self) -> bool {
        let before = self.size();
        self.shrink_to(before / 2);
        self.size() < before
    }

    /// Earlier runs go first, since the briefing says what came of them. Then old answers do, but never the latest.
    fn shrink_to(&mut self, room: usize) {
        let mut excess = self.size().saturating_sub(room);
        while excess > 0 && !self.earlier.is_empty() {
            excess = excess.saturating_sub(size(&self.earlier.remove(0)));
        }
        let Some((_, older)) = self.current.split_last_mut() else { return };
        let answers = older
            .iter_mut()
            .filter_map(|turn| if let Turn::Answers(answers) = turn { Some(answers) } else { None });
        for answer in answers.flatten().filter(|answer| answer.text.len() > 2 * LEFT_OUT.len()) {
            if excess > 0 {
                excess = excess.saturating_sub(answer.text.len() - LEFT_OUT.len());
                LEFT_OUT.clone_into(&mut answer.text);
            }
        }
    }

    /// A run in which the model never answered adds nothing, and neither does one that has outgrown the context.
    pub(super) fn kept(mut self, is_full: bool) -> String {
        while matches!(self.current.last(), Some(Turn::User(_))) {
            self.current.pop();
        }
        self.shrink_to(MAX_KEPT_BYTES);
        if is_full || self.size() > MAX_KEPT_BYTES {
            self.earlier.clear();
        } else if !self.current.is_empty() {
            self.earlier.push(std::mem::take(&mut self.current));
        }
        serde_json::to_string(&self).unwrap_or_default()
    }
}
