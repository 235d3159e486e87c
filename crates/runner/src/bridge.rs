//! Serves an HTTP MCP server on stdio, for an ACP agent that takes no other kind. The bridge is the worker's own binary.

use std::collections::BTreeMap;

use rmcp::transport::Transport;
use tokio::sync::mpsc::unbounded_channel;

use crate::mcp::{Server, Way, http_transport};

const FLAG: &str = "--mcp-bridge";
const HEADERS: &str = "PAPERCLIP_BRIDGE_HEADERS";

/// The same server, as a command.
pub(crate) fn over_stdio(server: Server, own_binary: &std::path::Path) -> Server {
    let Way::Url(url) = server.way else { return server };
    let values = BTreeMap::from([(HEADERS.to_owned(), serde_json::json!(server.values).to_string())]);
    Server { name: server.name, way: Way::Command(own_binary.to_owned(), vec![FLAG.to_owned(), url]), values }
}

pub(crate) fn serve_if_asked() {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let [flag, url] = &args[..] else { return };
    if flag == FLAG {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let served = runtime
            .map_err(|error| error.to_string())
            .and_then(|runtime| runtime.block_on(relay(&url.to_string_lossy())));
        std::process::exit(served.inspect_err(|cause| eprintln!("{cause}")).is_err().into());
    }
}

async fn relay(url: &str) -> Result<(), String> {
    let headers = serde_json::from_str(&std::env::var(HEADERS).unwrap_or_default()).unwrap_or_default();
    let (mut server, (sender, mut lines)) = (http_transport(url, &headers)?, unbounded_channel());
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    loop {
        tokio::select! {
            line = lines.recv() => {
                let Some(line) = line else { return Ok(()) };
                if let Ok(message) = serde_json::from_str(&line) {
                    server.send(message).await.map_err(|error| error.to_string())?;
                }
            }
            message = server.receive() => println!("{}", serde_json::json!(message.ok_or("The server has gone.")?)),
        }
    }
}
