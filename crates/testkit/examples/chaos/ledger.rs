//! What the agents and the board were told, in a file that no fault touches. The audit holds the database to it.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Entry {
    Started(Started),
    /// It waits between two writes until the stall is lifted.
    Stalled {
        run: String,
    },
    /// A write was refused because the run's token had died.
    Fenced {
        run: String,
    },
    Created {
        task: String,
    },
    Commented {
        task: String,
        comment: String,
    },
    Closed {
        task: String,
    },
    Requested {
        approval: String,
        agent: String,
    },
    Decided {
        approval: String,
        status: String,
    },
    /// An answer that no fault excuses.
    Surprised(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Started {
    pub run: String,
    pub task: String,
    pub machine: String,
    pub is_leaf: bool,
    /// Its own process, and a child that would sleep for an hour.
    pub pids: [u32; 2],
}

#[derive(Clone)]
pub struct Ledger {
    pub folder: PathBuf,
}

impl Ledger {
    pub fn create() -> Self {
        let ledger =
            Self { folder: tempfile::Builder::new().prefix("paperclip-chaos-").tempdir().unwrap().keep() };
        std::fs::write(ledger.folder.join("ledger"), "").unwrap();
        ledger
    }

    pub fn write(&self, entry: &Entry) {
        let mut file = std::fs::File::options().append(true).open(self.folder.join("ledger")).unwrap();
        file.write_all(format!("{}\n", serde_json::to_string(entry).unwrap()).as_bytes()).unwrap();
    }

    pub fn entries(&self) -> Vec<Entry> {
        let text = std::fs::read_to_string(self.folder.join("ledger")).unwrap();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn starts(&self) -> Vec<Started> {
        self.entries()
            .into_iter()
            .filter_map(|entry| if let Entry::Started(run) = entry { Some(run) } else { None })
            .collect()
    }

    /// How long each task takes, which keeps the cascade going for as long as the faults do.
    pub fn set_pace(&self, pace: Duration) {
        std::fs::write(self.folder.join("pace"), pace.as_millis().to_string()).unwrap();
    }

    pub fn pace(&self) -> Duration {
        Duration::from_millis(std::fs::read_to_string(self.folder.join("pace")).unwrap().parse().unwrap_or(0))
    }

    /// While this file exists, the agents on that machine wait between their two writes.
    pub fn stall(&self, machine: &str) -> PathBuf {
        self.folder.join(format!("stall-{machine}"))
    }
}
