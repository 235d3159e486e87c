//! The API, the pages and the built-in worker, run together.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use paperclip_runner::{Worker, WorkerOptions};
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

pub(crate) struct Instance {
    /// Where a process on this machine reaches the API.
    pub(crate) url: String,
    /// Where people reach it. By default, the same.
    pub(crate) public_url: String,
    listener: TcpListener,
    store: Store,
    worker: Arc<Worker>,
}

impl Instance {
    pub(crate) fn new(
        listener: TcpListener,
        store: Store,
        pools: Vec<String>,
        options: &WorkerOptions,
        location: &Location,
    ) -> Result<Self> {
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let url = format!("http://{address}");
        Ok(Self {
            worker: Worker::new(store.clone(), pools, options, &url, location)?,
            public_url: url.clone(),
            url,
            listener,
            store,
        })
    }

    /// The API outlasts the worker, so that an agent can still report during its grace.
    pub(crate) async fn run(self, shutdown: CancellationToken) -> Result<()> {
        let worker_done = CancellationToken::new();
        let site = Site {
            store: self.store.clone(),
            public_url: self.public_url.clone(),
            demo: Some(Demo {
                folder: std::env::current_dir().unwrap_or_default(),
                found: crate::demo::found,
            }),
            shutdown: worker_done.clone(),
        };
        let api = tokio::spawn(paperclip_api::serve(
            self.listener,
            self.store,
            self.public_url,
            site.into_router(),
            worker_done.clone(),
        ));
        let worked = tokio::spawn(self.worker.run(shutdown)).await;
        worker_done.cancel();
        api.await?;
        Ok(worked?)
    }
}
