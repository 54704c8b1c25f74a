//! An upstream that only counts. The rig's, which keeps every request, would take CPU from Envoy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Result;

/// Its listener stays until the program ends.
pub struct Sink {
    pub address: SocketAddr,
    pub reply_length: usize,
    tally: Arc<Tally>,
}

#[derive(Default)]
struct Tally {
    requests: AtomicUsize,
    body_bytes: AtomicUsize,
}

impl Sink {
    /// Answers every request with the JSON in `reply`.
    pub fn start(reply: &str) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let sink = Self { address: listener.local_addr()?, reply_length: reply.len(), tally: Arc::default() };
        let head =
            format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}", reply.len());
        let (response, tally) = (format!("{head}\r\n\r\n{reply}"), sink.tally.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (response, tally) = (response.clone(), tally.clone());
                thread::spawn(move || serve(stream, response.as_bytes(), &tally));
            }
        });
        Ok(sink)
    }

    /// How many requests have begun to arrive, and the bytes in their bodies.
    pub fn tally(&self) -> (usize, usize) {
        (self.tally.requests.load(Ordering::SeqCst), self.tally.body_bytes.load(Ordering::SeqCst))
    }
}

/// Envoy's buffer filter gives every body a length, so none is chunked.
fn serve(stream: TcpStream, response: &[u8], tally: &Tally) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::with_capacity(256 << 10, stream);
    let mut line = Vec::new();
    while !stream.fill_buf()?.is_empty() {
        tally.requests.fetch_add(1, Ordering::SeqCst);
        let mut length = 0;
        while stream.read_until(b'\n', &mut line)? > 2 {
            if let Some(value) = line.strip_prefix(b"content-length:") {
                length = String::from_utf8_lossy(value).trim().parse().map_err(io::Error::other)?;
            }
            line.clear();
        }
        line.clear();
        let read = io::copy(&mut stream.by_ref().take(length), &mut io::sink())?;
        tally.body_bytes.fetch_add(read as usize, Ordering::SeqCst);
        stream.get_mut().write_all(response)?;
    }
    Ok(())
}
