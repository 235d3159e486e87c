//! The API, the pages and the built-in worker, run together.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use paperclip_dispatch::{Dispatch, sweep_forever};
use paperclip_runner::{DataFolders, Machine, SetupError, Worker, WorkerOptions};
use paperclip_store::{Location, Store};
use paperclip_web::{Demo, Site};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub(crate) async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| {
        let remedy = match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                format!("Stop the program that uses it, or choose another with {flag}")
            }
            _ => format!("Give {flag} an address of this machine, such as 127.0.0.1:3100"),
        };
        anyhow!("Cannot listen on {address}: {error}. {remedy}.")
    })
}

/// Where a process on this machine reaches the API.
pub(crate) fn own_url(listener: &TcpListener) -> Result<String> {
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok(format!("http://{address}"))
}

pub(crate) async fn machine(
    options: &WorkerOptions,
    url: &str,
    location: &Location,
) -> Result<Machine, SetupError> {
    let data = DataFolders {
        own: location.data_dir().map_err(|error| SetupError(error.to_string())),
        default: Location::default_data_dir(),
    };
    Machine::prepare(options, url, data).await
}

pub(crate) struct Instance {
    pub(crate) listener: TcpListener,
    /// Where people reach the API.
    pub(crate) public_url: String,
    pub(crate) store: Store,
    /// Those of the built-in worker.
    pub(crate) pools: Vec<String>,
    pub(crate) machine: Machine,
}

impl Instance {
    /// The API outlasts the worker, so that an agent can still report during its grace.
    pub(crate) async fn run(self, shutdown: CancellationToken) -> Result<()> {
        let dispatch = Dispatch::start(self.store.clone()).with_tester(paperclip_runner::test_adapter);
        let worker = Worker::new(Arc::new(dispatch.own_link()), self.pools, self.machine);
        let worker_done = CancellationToken::new();
        let site = Site {
            store: self.store.clone(),
            public_url: self.public_url.clone(),
            demo: Some(Demo {
                folder: std::env::current_dir().unwrap_or_default(),
                found: paperclip_demo::found,
            }),
            tester: dispatch.tester,
            shutdown: worker_done.clone(),
        };
        let api = tokio::spawn(paperclip_api::serve(
            self.listener,
            dispatch,
            self.public_url,
            site.into_router(),
            worker_done.clone(),
        ));
        let worked = tokio::select! {
            never = sweep_forever(&self.store, worker.id()) => match never {},
            worked = tokio::spawn(Arc::clone(&worker).run(shutdown)) => worked,
        };
        worker_done.cancel();
        api.await?;
        Ok(worked??)
    }
}
