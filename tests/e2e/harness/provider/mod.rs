//! A model provider on loopback that answers from a script, and keeps what it is sent.

mod events;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub use events::{DIALECTS, Dialect, Part};

#[derive(Clone)]
pub struct Provider {
    pub dialect: Dialect,
    pub url: String,
    script: Arc<Mutex<VecDeque<Answer>>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

enum Answer {
    /// In pieces of at most this many bytes.
    Stream(Receiver<Part>, usize),
    Fixed(String),
}

impl Provider {
    pub fn start(dialect: Dialect) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let provider = Self { dialect, url, script: Arc::default(), requests: Arc::default() };
        let own = provider.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let own = own.clone();
                std::thread::spawn(move || own.serve(stream));
            }
        });
        provider
    }

    /// The next reply, which is written as its parts are sent, and ends when the sender is dropped.
    pub fn live(&self, max_piece: usize) -> Sender<Part> {
        let (sender, parts) = channel();
        self.script.lock().unwrap().push_back(Answer::Stream(parts, max_piece));
        sender
    }

    /// The next reply, cut at arbitrary bytes.
    pub fn answers(&self, parts: impl IntoIterator<Item = Part>) {
        let reply = self.live(40);
        parts.into_iter().for_each(|part| reply.send(part).unwrap());
    }

    pub fn says(&self, text: &str) {
        self.answers([Part::Text(text.into())]);
    }

    pub fn calls(&self, tool: &str, arguments: Value) {
        self.answers([Part::Call(tool.into(), arguments.to_string())]);
    }

    /// `headers` are whole lines.
    pub fn fails(&self, status: u16, headers: &str, body: Value) {
        self.script.lock().unwrap().push_back(Answer::Fixed(document(status, headers, &body)));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let request = read_request(&stream)?;
        if request.path.ends_with("/models") {
            let models =
                json!({"object": "list", "data": [{"id": "first-model"}, {"id": "second-model"}]});
            return stream.write_all(document(200, "", &models).as_bytes());
        }
        let answer = self.script.lock().unwrap().pop_front();
        let number = {
            let mut requests = self.requests.lock().unwrap();
            requests.push(request);
            requests.len()
        };
        let (parts, max_piece) = match answer {
            Some(Answer::Stream(parts, max_piece)) => (parts, max_piece),
            Some(Answer::Fixed(text)) => return stream.write_all(text.as_bytes()),
            None => {
                return stream.write_all(
                    document(400, "", &json!({"error": "the script has ended"})).as_bytes(),
                );
            }
        };
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n")?;
        let mut seed = number;
        let mut write = |text: String| {
            let mut rest = text.as_bytes();
            while !rest.is_empty() {
                seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                let (piece, after) = rest.split_at(rest.len().min(1 + (seed >> 33) % max_piece));
                stream.write_all(
                    &[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(),
                )?;
                rest = after;
            }
            io::Result::Ok(())
        };
        let mut events = events::Events::new(self.dialect, number);
        write(events.start())?;
        for part in parts {
            match part {
                Part::Break => return Ok(()),
                part => write(events.part(part))?,
            }
        }
        write(events.end())?;
        stream.write_all(b"0\r\n\r\n")
    }
}

fn document(status: u16, headers: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} Status\r\n{headers}content-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |line: &String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<_, _> = head.iter().filter_map(header).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().into();
    Ok(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}
