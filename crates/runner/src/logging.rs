//! The log, on standard error.

use std::fmt::Display;
use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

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

/// `EnvFilter` alone would take a mistyped level for a module's name, and then log nothing.
fn parse_filter(given: &str) -> Option<EnvFilter> {
    let parts: Vec<_> = given.split(',').map(str::trim).collect();
    let has_level = |part: &&str| part.contains('=') || part.parse::<LevelFilter>().is_ok();
    EnvFilter::try_new(parts.join(",")).ok().filter(|_| parts.iter().all(has_level))
}

impl Logging {
    /// The filter for a process that serves.
    pub const SERVICE: &str = "warn,paperclip=info";

    /// `PAPERCLIP_LOG` takes the place of `filter`.
    pub fn start(self, filter: &str) {
        let given = std::env::var("PAPERCLIP_LOG").ok().filter(|given| !given.trim().is_empty());
        let chosen = given.as_deref().map(parse_filter);
        let is_mistyped = matches!(chosen, Some(None));
        let filter = chosen.flatten().unwrap_or_else(|| filter.into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        match self.log_format {
            Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
            Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        if is_mistyped {
            tracing::warn!("PAPERCLIP_LOG is ignored. It takes levels, as in `info` or `{}`.", Self::SERVICE);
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
