//! A proxy between a worker and its server, which can misbehave.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
struct State {
    is_down: bool,
    idle_limit: Option<Duration>,
    lossy: Vec<&'static str>,
    withheld: Vec<&'static str>,
    refused: Option<&'static str>,
    /// By the last part of their path.
    requests: HashMap<String, usize>,
    connections: Vec<TcpStream>,
}

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// Copies until either side hangs up, or `passes` refuses a piece.
fn relay(mut from: &TcpStream, mut to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool) {
    let mut buffer = [0; 16 * 1024];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && passes(&buffer[..count])
        && to.write_all(&buffer[..count]).is_ok()
    {}
    from.shutdown(Shutdown::Both).ok();
    to.shutdown(Shutdown::Both).ok();
}

impl Proxy {
    pub fn to(url: &str) -> Self {
        Self::on("127.0.0.1", url)
    }

    /// It listens on that address of this machine.
    pub fn on(host: &str, url: &str) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let (serving, server) = (proxy.clone(), url.trim_start_matches("http://").to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (proxy, server) = (serving.clone(), TcpStream::connect(&server));
                std::thread::spawn(move || server.map(|server| proxy.serve(&client, &server)));
            }
        });
        proxy
    }

    fn serve(&self, client: &TcpStream, server: &TcpStream) {
        {
            let mut state = self.state.lock().unwrap();
            if state.is_down {
                return;
            }
            server.set_read_timeout(state.idle_limit).unwrap();
            for stream in [client, server] {
                stream.set_nodelay(true).unwrap();
            }
            state.connections.push(client.try_clone().unwrap());
        }
        let loses_answer = Mutex::new(false);
        let count = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            if let Some(call) =
                text.strip_prefix("POST ").and_then(|rest| rest.split(' ').next()?.rsplit('/').next())
            {
                let mut state = self.state.lock().unwrap();
                let number =
                    *state.requests.entry(call.to_owned()).and_modify(|count| *count += 1).or_insert(1);
                *loses_answer.lock().unwrap() = number % 2 == 1 && state.lossy.contains(&call);
                if state.withheld.contains(&call) {
                    return false;
                }
            }
            let is_refused = self.state.lock().unwrap().refused.is_some_and(|words| text.contains(words));
            if is_refused {
                (&mut &*client)
                    .write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
                    .ok();
            }
            !is_refused
        };
        std::thread::scope(|scope| {
            scope.spawn(|| relay(client, server, count));
            relay(server, client, |_| !*loses_answer.lock().unwrap());
        });
    }

    /// While it is down, it is as if the server were gone.
    pub fn set_down(&self, is_down: bool) {
        let mut state = self.state.lock().unwrap();
        state.is_down = is_down;
        state.connections.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }

    pub fn cut_when_idle_for(&self, limit: Duration) {
        self.state.lock().unwrap().idle_limit = Some(limit);
    }

    /// The server still carries these calls out. The first answer to each is lost, then the third, and so on.
    pub fn lose_answers_to(&self, calls: &[&'static str]) {
        self.state.lock().unwrap().lossy = calls.to_vec();
    }

    /// These calls never reach the server.
    pub fn withhold(&self, calls: &[&'static str]) {
        self.state.lock().unwrap().withheld = calls.to_vec();
    }

    /// As a firewall does that dislikes these words.
    pub fn refuse(&self, words: &'static str) {
        self.state.lock().unwrap().refused = Some(words);
    }

    pub fn requests(&self, call: &str) -> usize {
        self.state.lock().unwrap().requests.get(call).copied().unwrap_or(0)
    }
}
