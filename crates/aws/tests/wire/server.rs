//! A server on loopback that stands in for every service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use longhaul_aws::Aws;
use serde_json::{Value, json};

/// In every request and every error message. It must come back in no `Fault` or `Refusal`.
pub const SECRET: &str = "hunter2";

pub enum Act {
    Respond {
        status: u16,
        header: String,
        body: String,
    },
    /// Reads the request and closes the connection.
    HangUp,
    /// Responds with `{}` and leaves the connection open, but hangs up on its next request.
    RespondThenDie,
}

pub fn respond(status: u16, body: impl ToString) -> Act {
    Act::Respond { status, header: "x-unused: 1".to_owned(), body: body.to_string() }
}

pub fn ok() -> Act {
    respond(200, "{}")
}

pub fn error(status: u16, code: &str) -> Act {
    let body = json!({"__type": code, "message": format!("about {SECRET}")}).to_string();
    Act::Respond { status, header: format!("x-amzn-errortype: {code}"), body }
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: String,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// DynamoDB's action, in lower case.
    pub fn action(&self) -> &str {
        let target = self.headers.lines().find(|line| line.starts_with("x-amz-target:"));
        target.and_then(|line| line.rsplit('.').next()).unwrap_or_default()
    }

    /// Such as `DELETE /bucket/key`.
    pub fn summary(&self) -> String {
        format!("{} {}", self.method, self.target.split('?').next().unwrap())
    }
}

pub struct Server {
    pub origin: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// A request beyond the script's end is recorded, and then hung up on.
    pub fn following(script: impl IntoIterator<Item = Act>) -> Self {
        let mut script = Vec::from_iter(script).into_iter();
        Self::answering(move |_| script.next().unwrap_or(Act::HangUp))
    }

    pub fn answering(mut answer: impl FnMut(&Request) -> Act + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read(&stream);
                seen.lock().unwrap().push(request.clone());
                match answer(&request) {
                    Act::Respond { status, header, body } => {
                        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{header}");
                        let length = body.len();
                        let whole = format!("{head}\r\ncontent-length: {length}\r\n\r\n{body}");
                        stream.write_all(whole.as_bytes()).unwrap();
                    }
                    Act::RespondThenDie => {
                        stream.write_all(b"HTTP/1.1 200 X\r\ncontent-length: 2\r\n\r\n{}").unwrap();
                        std::thread::spawn(move || stream.read(&mut [0]));
                    }
                    Act::HangUp => {}
                }
            }
        });
        Self { origin, requests }
    }

    pub fn aws(&self) -> Aws {
        aws_at(&self.origin)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// A port that is held, and on which nothing listens.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    (socket, origin)
}

pub fn aws_at(endpoint: &str) -> Aws {
    let variables = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("LONGHAUL_BACKEND", "longhaul"),
        ("LONGHAUL_TABLE", "table"),
        ("LONGHAUL_BUCKET", "bucket"),
        ("LONGHAUL_STATE_MACHINE", "machine"),
    ];
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    Aws::new(&variables.into_iter().map(owned).collect()).unwrap()
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let first = lines.next().unwrap();
    let headers = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = String::new();
    reader
        .take(length.map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut body)
        .unwrap();
    let mut words = first.split(' ').map(str::to_owned);
    Request { method: words.next().unwrap(), target: words.next().unwrap(), headers, body }
}
