//! Where the state lives.

use std::fmt;
use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::{Error, Result, Store, Vault};

#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

/// Never with the URL, which may hold a password.
impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(file) => file.display().fmt(out),
            Self::Postgres(_) => out.write_str("in PostgreSQL"),
        }
    }
}

/// The flags that the server and the worker share.
#[derive(Clone, Default, clap::Args)]
pub struct Location {
    /// The folder for the SQLite database, the board's token, the key for secrets and agents' files [default: $XDG_DATA_HOME/paperclip, or ~/.local/share/paperclip]
    #[arg(long, env = "PAPERCLIP_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,

    /// Use this PostgreSQL database instead of SQLite
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub database_url: Option<String>,
}

impl Location {
    /// Where it is if no flag says.
    pub fn default_data_dir() -> Option<PathBuf> {
        paperclip_datadir::default_data_dir()
    }

    /// The data folder, which is made, for its owner alone, if it is missing.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let folder = self.data_dir.clone().or_else(Self::default_data_dir);
        let folder = folder.ok_or_else(|| {
            Error::Setup("This user has no data folder. Choose one with --data-dir.".to_owned())
        })?;
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .and_then(|()| std::path::absolute(&folder));
        made.map_err(|error| {
            Error::Setup(format!(
                "The data folder {} cannot be made: {error}. Choose another with --data-dir.",
                folder.display()
            ))
        })
    }

    /// Connects, and brings the schema up to date.
    pub async fn open(&self) -> Result<Store> {
        let vault = Vault::at(self)?;
        Ok(Store::open(self.database()?).await?.with_vault(vault))
    }

    /// Reads a file of the data folder, which is first made with this line if it is missing. It appears whole,
    /// for its owner alone, and the first of two racing processes wins.
    pub fn private_file(&self, name: &str, line: &str) -> Result<(String, PathBuf)> {
        let folder = self.data_dir()?;
        let file = folder.join(name);
        let read = || {
            if !file.exists() {
                let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
                writeln!(draft, "{line}")?;
                draft.as_file().sync_all()?;
                match draft.persist_noclobber(&file) {
                    Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => return Err(lost.error),
                    _ => File::open(&folder)?.sync_all()?,
                }
            }
            std::fs::read_to_string(&file)
        };
        let text = read().map_err(|error| {
            let file = file.display();
            Error::Setup(format!(
                "{file} cannot be read or written: {error}. Choose another folder with --data-dir."
            ))
        })?;
        Ok((text, file))
    }

    pub fn database(&self) -> Result<Database> {
        match self.database_url.as_deref().map(str::trim).filter(|url| !url.is_empty()) {
            None => Ok(Database::Sqlite(self.data_dir()?.join("paperclip.db"))),
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Database::Postgres(url.to_owned()))
            }
            Some(_) => Err(Error::Setup(
                "DATABASE_URL must start with postgres://. Unset it to use SQLite in the data folder."
                    .to_owned(),
            )),
        }
    }
}
