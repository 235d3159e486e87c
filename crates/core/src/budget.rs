//! How much of a cap is spent.

/// The share of a cap at which the board is warned.
pub const WARNING_PERCENT: u8 = 80;

words! {
    /// How a budget stands.
    #[derive(PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum BudgetLevel {
        /// Under the warning, or there is no cap.
        Fine = "ok",
        /// At the warning or over it.
        Warning = "warning",
        /// At the cap or over it: nothing may run.
        Exhausted = "hard_stop",
    }
}

/// Compares what was spent with a cap in the same unit. A cap of 0 is none.
///
/// ```
/// use paperclip_core::budget::{BudgetLevel::*, level};
///
/// assert_eq!([79, 80, 99, 100].map(|spent| level(spent, 100)), [Fine, Warning, Warning, Exhausted]);
/// assert_eq!(level(u64::MAX, 0), Fine);
/// ```
pub fn level(spent: u64, cap: u64) -> BudgetLevel {
    match cap {
        0 => BudgetLevel::Fine,
        _ if spent >= cap => BudgetLevel::Exhausted,
        _ if u128::from(spent) * 100 >= u128::from(cap) * u128::from(WARNING_PERCENT) => BudgetLevel::Warning,
        _ => BudgetLevel::Fine,
    }
}
