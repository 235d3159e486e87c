use diesel::result::{DatabaseErrorKind, Error as Diesel};
use paperclip_core::control::{NOT_LOADED, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rules said no, and nothing changed.
    #[error(transparent)]
    Refused(Refusal),
    /// The store could not be opened. The text names the cause and the way out.
    #[error("{0}")]
    Setup(String),
    #[error("The database has more work waiting than it can take. Try again shortly.")]
    Busy,
    /// A write that ends this way may or may not have been committed.
    #[error("The database is not available: {0}. Try again shortly.")]
    Unavailable(String),
    #[error("The database holds a value that Paperclip cannot read: {0}. Correct it with SQL.")]
    Corrupt(String),
    /// A read went past the bound that its caller set.
    #[error("The rows are too large to load at once.")]
    TooLarge,
    #[error("The database failed: {0}")]
    Failed(String),
}

impl Error {
    /// Whether the same call could work later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Busy | Self::Unavailable(_))
    }

    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Unavailable(cause) | Self::Failed(cause) => cause.clone(),
            other => other.to_string(),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        if refusal.code == NOT_LOADED { Self::Failed(refusal.message) } else { Self::Refused(refusal) }
    }
}

impl From<Diesel> for Error {
    fn from(error: Diesel) -> Self {
        use DatabaseErrorKind::{ClosedConnection, SerializationFailure, UnableToSendCommand, Unknown};
        match error {
            // Diesel has no kind for a locked file, a full disk or a server that is shutting down.
            Diesel::DatabaseError(
                ClosedConnection | UnableToSendCommand | SerializationFailure | Unknown,
                _,
            ) => Self::Unavailable(error.to_string()),
            Diesel::DeserializationError(cause) => Self::Corrupt(cause.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// With every cause, since the outermost says little.
fn in_full(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(crate) fn unreachable(error: &dyn std::error::Error) -> Error {
    Error::Unavailable(in_full(error))
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        if error.code() == Some(&tokio_postgres::error::SqlState::LOCK_NOT_AVAILABLE) {
            return Self::Busy;
        }
        // The classes of SQLSTATE for bad data, a broken constraint, bad SQL, a program's limit and a trigger's objection.
        match error.code().and_then(|code| code.code().get(..2)) {
            Some("22" | "23" | "42" | "54" | "P0") => Self::Failed(in_full(&error)),
            _ => unreachable(&error),
        }
    }
}
