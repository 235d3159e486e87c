//! The log, on standard error.

use std::fmt::Display;
use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Logging {
    /// The form of the log's lines; PAPERCLIP_LOG says which are written
    #[arg(
        long,
        env = "PAPERCLIP_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: Format,
}

impl Logging {
    /// The filter for a process that serves.
    pub const SERVICE: &str = "warn,paperclip=info";

    /// `PAPERCLIP_LOG` takes the place of `filter`.
    pub fn start(self, filter: &str) {
        let filter = EnvFilter::try_from_env("PAPERCLIP_LOG").unwrap_or_else(|_| filter.into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        match self.log_format {
            Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
            Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
    }

    /// A sentence for whoever started the process. Among JSON, it is JSON too.
    pub fn say(self, sentence: impl Display) {
        match self.log_format {
            Format::Text => eprintln!("{sentence}"),
            Format::Json => tracing::info!("{sentence}"),
        }
    }

    pub fn conclude(self, program: &str, outcome: Result<(), impl Display>) -> ExitCode {
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        match self.log_format {
            Format::Text => eprintln!("{program}: {error:#}"),
            Format::Json => tracing::error!("{error:#}"),
        }
        ExitCode::FAILURE
    }
}
