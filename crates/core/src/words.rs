//! Enums whose variants are words in the API and the database.

use std::fmt::Display;

/// A word that names no variant of the enum it was parsed as.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{word}` is not one of: {}", expected.join(", "))]
pub struct UnknownWord {
    pub(crate) word: String,
    pub(crate) expected: &'static [&'static str],
}

/// Declares an enum together with the one spelling that JSON, SQL and messages share.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "control", derive(utoipa::ToSchema))]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value. A later release may add more.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::UnknownWord { word: word.to_owned(), expected: &[$($word),+] }),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

/// Writes a path as `a → b → c`, leaving out the middle of one that nobody would read.
pub(crate) fn arrows(path: &[impl Display]) -> String {
    const ENDS: usize = 10;
    let words = |part: &[_]| part.iter().map(ToString::to_string).collect::<Vec<_>>().join(" → ");
    if path.len() <= 3 * ENDS {
        return words(path);
    }
    let (head, tail) = (&path[..ENDS], &path[path.len() - ENDS..]);
    format!("{} → ({} more) → {}", words(head), path.len() - 2 * ENDS, words(tail))
}
