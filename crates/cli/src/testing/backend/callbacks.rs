//! The `ResponseURL` of a classic handler, on loopback. crhelper and cfn-response speak only HTTPS,
//! so it has a certificate of its own, which the runners trust.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use longhaul_core::handler::MAX_CALLBACK_BYTES;
use longhaul_engine::{CallbackResponse, accept_callback, reject_method};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Memory;

const PATIENCE: Duration = Duration::from_secs(10);
/// Enough for the engine to see that a body is too large.
const MAX_REQUEST_BYTES: u64 = 8 * MAX_CALLBACK_BYTES as u64;

pub struct Callbacks {
    pub port: u16,
    pub certificate: Vec<u8>,
    listener: TcpListener,
    tls: TlsAcceptor,
}

impl Callbacks {
    pub async fn listen() -> Result<Self, Box<dyn Error>> {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
        // Post-quantum key exchange, which ring lacks, is of no use on loopback.
        #[allow(deprecated)]
        let config =
            ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(vec![own.cert.der().clone()], key.into())?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (port, certificate) = (listener.local_addr()?.port(), own.cert.der().to_vec());
        Ok(Self { port, certificate, listener, tls: Arc::new(config).into() })
    }

    /// `runner.mjs` knows this path.
    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}/longhaul-callback", self.port)
    }

    pub(super) async fn serve(&self, memory: &Memory<'_>) -> Infallible {
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => if let Ok((stream, _)) = accepted {
                    open.push(tokio::time::timeout(PATIENCE, self.answer(stream, memory)));
                },
                // A sender whose connection breaks sees that for itself.
                Some(_) = open.next() => {}
            }
        }
    }

    async fn answer(&self, stream: TcpStream, memory: &Memory<'_>) -> io::Result<()> {
        let mut stream = self.tls.accept(stream).await?;
        let mut reader = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES));
        let (method, token, body) = read_request(&mut reader).await?;
        let CallbackResponse { status, message } = match method.as_str() {
            "POST" => reject_method(memory, &token, &body).await,
            "PUT" if memory.note_callback(&token, &body) => {
                accept_callback(memory, &token, &body).await
            }
            "PUT" => CallbackResponse { status: 200, message: "accepted".to_owned() },
            _ => CallbackResponse { status: 405, message: "use PUT".to_owned() },
        };
        let head = format!("Content-Length: {}\r\nConnection: close", message.len());
        stream
            .write_all(format!("HTTP/1.1 {status} \r\n{head}\r\n\r\n{message}").as_bytes())
            .await?;
        stream.shutdown().await
    }
}

/// The method, the last segment of the path, and the body.
async fn read_request(
    reader: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<(String, String, Vec<u8>)> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head).await? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let header = |name: &str| {
        let header = request.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    };
    let mut body = Vec::new();
    if header("Transfer-Encoding").is_some() {
        loop {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line).await?;
            let Ok(httparse::Status::Complete((_, size @ 1..))) = httparse::parse_chunk_size(&line)
            else {
                break;
            };
            (&mut *reader).take(size).read_to_end(&mut body).await?;
            reader.read_until(b'\n', &mut line).await?;
        }
    } else if let Some(size) = header("Content-Length").and_then(|it| it.trim().parse().ok()) {
        reader.take(size).read_to_end(&mut body).await?;
    }
    let path = request.path.unwrap_or_default().split('?').next().unwrap_or_default();
    let token = path.rsplit('/').next().unwrap_or_default();
    Ok((request.method.unwrap_or_default().to_owned(), token.to_owned(), body))
}
