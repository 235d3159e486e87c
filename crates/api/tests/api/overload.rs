use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit};

use crate::prelude::*;

/// Sends all of a request but the last byte of its body, so that it stays in flight.
fn begin(co: &TestServer, path: &str, bytes: usize) -> TcpStream {
    let mut socket = TcpStream::connect(co.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /api{path} HTTP/1.1\r\nhost: h\r\nauthorization: Bearer {BOARD_TOKEN}\r\ncontent-length: {bytes}\r\n\r\n"
    );
    // The server may refuse before it has read it all.
    socket.write_all(format!("{head}{}", " ".repeat(bytes - 1)).as_bytes()).ok();
    socket
}

fn server() -> TestServer {
    TestDatabase::new(Engine::Sqlite).unwrap().into()
}

#[test]
fn a_request_too_many_is_refused_and_those_in_flight_are_answered() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    // A Mac names no maximum, and refuses to lift the limit.
    let current = limit.maximum.or(Some(10_240));
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
    let co = server();
    let mut in_flight: Vec<_> = (0..2047).map(|_| begin(&co, &co.at("issues"), 1)).collect();
    co.board.get(&co.path);
    let refusal = until("the server is full", || {
        // One more each time, since the read may take the last place, and then it is this that is refused.
        in_flight.push(begin(&co, &co.at("issues"), 1));
        Some(co.board.try_get(&co.path)).filter(|reply| reply.status != 200)
    });
    refusal.refused(503, "busy");

    write!(in_flight[0], " ").unwrap();
    // The body names no title.
    assert_eq!(BufReader::new(&in_flight[0]).lines().next().unwrap().unwrap(), "HTTP/1.1 400 Bad Request");
    drop(in_flight);
    until("it has room again", || (co.board.try_get(&co.path).status == 200).then_some(()));
}

#[test]
fn bodies_in_flight_are_bounded_together() {
    let co = server();
    let in_flight = [(); 2].map(|()| begin(&co, "/companies/import", 64 * 1024 * 1024 - 2));
    let create = || co.create(&co.board, json!({"description": "More than the six bytes that are left"}));
    // One of these may be in the way of an import's last bytes, and then it is the import that is refused.
    in_flight.iter().for_each(|socket| socket.set_nonblocking(true).unwrap());
    until("there is no room", || {
        let mut status = [0; 12];
        let import_refused =
            in_flight.iter().any(|socket| socket.peek(&mut status).is_ok()) && status.ends_with(b"503");
        (import_refused || create().body["code"] == "busy").then_some(())
    });
    co.board.get(&co.path);
    drop(in_flight);
    until("there is room again", || (create().status == 200).then_some(()));
}
