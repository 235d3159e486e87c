//! The flags that the server and the worker share.

/// How a worker runs its agents.
#[derive(Debug, Clone, clap::Args)]
pub struct WorkerOptions {
    /// The most runs at once
    #[arg(
        long,
        env = "PAPERCLIP_CONCURRENCY",
        value_name = "N",
        default_value_t = 32,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    pub concurrency: u16,

    /// How long after a worker falls silent its runs are retried
    #[arg(
        long,
        env = "PAPERCLIP_LEASE_SECONDS",
        value_name = "N",
        default_value_t = 30,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    pub lease_seconds: u16,

    /// Start agents as this user, who cannot read the data folder; it needs root
    #[arg(long, env = "PAPERCLIP_RUN_AS", value_name = "USER")]
    pub run_as: Option<String>,

    /// Where agents' and tasks' folders are kept [default: in the data folder, or with --run-as in that user's home]
    #[arg(long, env = "PAPERCLIP_WORKSPACES", value_name = "DIR")]
    pub workspaces: Option<std::path::PathBuf>,

    /// Run no agent outside a sandbox, and do not start if this machine offers none
    #[arg(long, env = "PAPERCLIP_REQUIRE_SANDBOX", value_parser = clap::builder::BoolishValueParser::new())]
    pub require_sandbox: bool,

    /// Kill an agent's program, or a command, once it and all that it starts use more memory than this, such as 4GiB
    #[arg(long, env = "PAPERCLIP_MAX_RUN_MEMORY", value_name = "SIZE", value_parser = crate::caps::memory)]
    pub max_run_memory: Option<u64>,

    /// The same for the number of its processes; on Linux each thread counts as one
    #[arg(
        long,
        env = "PAPERCLIP_MAX_RUN_PROCESSES",
        value_name = "N",
        value_parser = clap::value_parser!(u64).range(1..=1_000_000)
    )]
    pub max_run_processes: Option<u64>,
}

/// Parses a flag that holds a server's address, to which paths are added.
pub fn server_url(given: &str) -> Result<String, &'static str> {
    let url = reqwest::Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("it must start with http:// or https://, as in http://127.0.0.1:3100")?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
