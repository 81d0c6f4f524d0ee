//! The home's end of the link. It only ever connects outward.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config, tungstenite};

use super::tls::Pinned;
use super::{Admission, Code, MAX_LIVE_BYTES, MAX_MODEL_BYTES};
use crate::{Error, Result};

const CONNECT: Duration = Duration::from_secs(15);
/// Enough for a chunk on a very slow line, and for the clinic to check a day's recording.
const ANSWER: Duration = Duration::from_secs(300);

/// A WebSocket to the clinic.
pub type Socket = WebSocketStream<TlsStream<TcpStream>>;

/// Talks to the one server that has a certain key.
#[derive(Clone)]
pub struct Client {
    authority: Authority,
    pinned: Arc<Pinned>,
    connector: TlsConnector,
    /// Sent with every request.
    pub headers: HeaderMap,
}

impl Client {
    /// `address` is a host with an optional port, and `pin` the digest of its key or the start of that.
    pub fn new(address: &str, pin: &str) -> Result<Self> {
        let address = address.trim().to_lowercase();
        let authority = address.trim_start_matches("https://").trim_end_matches('/').parse();
        let authority = authority
            .map_err(|_| Error::invalid("The clinic's address looks like clinic.example:8443. Please check it."))?;
        let (pinned, config) = Pinned::config(pin)?;
        Ok(Self { authority, pinned, connector: config.into(), headers: HeaderMap::new() })
    }

    /// The same, for a paired home.
    pub fn with_token(mut self, token: &str) -> Self {
        self.headers.extend(HeaderValue::try_from(format!("Bearer {token}")).map(|value| (AUTHORIZATION, value)));
        self
    }

    /// Spends a code, and returns the clinic's answer and its whole pin.
    pub async fn pair(address: &str, code: &Code) -> Result<(Admission, String)> {
        let client = Self::new(address, &code.pin)?;
        let admission = client.json(Method::POST, "/link/pair", serde_json::json!(code.secret).to_string()).await?;
        Ok((admission, client.pinned.met.get().cloned().unwrap_or_default()))
    }

    async fn connect(&self) -> Result<TlsStream<TcpStream>> {
        let host = self.authority.host().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(Error::unreachable)?;
        let connect = async {
            let stream = TcpStream::connect((host, self.authority.port_u16().unwrap_or(443))).await?;
            stream.set_nodelay(true)?;
            self.connector.connect(name, stream).await
        };
        timeout(CONNECT, connect).await.map_err(|_| Error::unreachable("it does not answer"))?.map_err(|cause| {
            match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => Error::Refused(
                    StatusCode::FORBIDDEN,
                    "The server at that address is not the clinic that gave the code. Check the code, or ask for a new one.".into(),
                ),
                _ => Error::unreachable(cause),
            }
        })
    }

    /// Makes one request, and returns whatever the answer is.
    pub async fn send(&self, method: Method, path: &str, body: impl Into<Bytes>) -> Result<Response<Bytes>> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(HOST, self.authority.as_str())
            .header(CONTENT_TYPE, "application/json");
        let mut request = request.body(Full::new(body.into())).map_err(Error::unreachable)?;
        request.headers_mut().extend(self.headers.clone());
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?))
            .await
            .map_err(Error::unreachable)?;
        let exchange = async move {
            let (head, body) = sender.send_request(request).await.map_err(Error::unreachable)?.into_parts();
            let body = Limited::new(body, MAX_MODEL_BYTES).collect().await.map_err(Error::unreachable)?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        let both = timeout(ANSWER, async { tokio::join!(exchange, connection).0 });
        both.await.map_err(|_| Error::unreachable("it stopped answering"))?
    }

    /// The body of an answer that is a success.
    pub async fn fetch(&self, method: Method, path: &str, body: impl Into<Bytes>) -> Result<Bytes> {
        match self.send(method, path, body).await?.into_parts() {
            (head, body) if head.status.is_success() => Ok(body),
            (head, body) => {
                Err(Error::Refused(head.status, String::from_utf8_lossy(&body).chars().take(300).collect()))
            }
        }
    }

    /// The same, read as JSON.
    pub async fn json<T: DeserializeOwned>(&self, method: Method, path: &str, body: impl Into<Bytes>) -> Result<T> {
        serde_json::from_slice(&self.fetch(method, path, body).await?).map_err(Error::unreachable)
    }

    /// Opens a WebSocket.
    pub async fn socket(&self, path: &str) -> Result<Socket> {
        let mut request =
            format!("wss://{}{path}", self.authority).into_client_request().map_err(Error::unreachable)?;
        request.headers_mut().extend(self.headers.clone());
        let limits = WebSocketConfig::default().read_buffer_size(MAX_LIVE_BYTES).max_message_size(Some(MAX_LIVE_BYTES));
        let opening = client_async_with_config(request, self.connect().await?, Some(limits));
        match timeout(CONNECT, opening).await.map_err(|_| Error::unreachable("it does not answer"))? {
            Ok((socket, _)) => Ok(socket),
            Err(tungstenite::Error::Http(answer)) => Err(Error::Refused(answer.status(), answer.status().to_string())),
            Err(cause) => Err(Error::unreachable(cause)),
        }
    }
}
