//! A server that only this computer's own pages can reach.

use std::net::Ipv4Addr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::{Error, Result};

const POLICY: &str =
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// A port on 127.0.0.1.
#[derive(Debug)]
pub struct Loopback {
    listener: TcpListener,
    port: u16,
}

impl Loopback {
    /// Takes the port; zero takes any that is free.
    pub async fn bind(port: u16) -> Result<Self> {
        let failed = |cause| Error::Port { what: format!("port {port}"), cause, option: "--port" };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        Ok(Self { port: listener.local_addr().map_err(failed)?.port(), listener })
    }

    /// The address to open in a browser.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Serves the routes in the background until the runtime ends.
    pub(crate) fn serve(self, routes: Router) {
        // Frames are small and must not wait to be sent together.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(
            axum::serve(listener, routes.layer(middleware::from_fn_with_state(self.port, guard))).into_future(),
        );
    }
}

async fn guard(State(port): State<u16>, request: Request, next: Next) -> Response {
    if !is_own(request.headers(), port) {
        return (StatusCode::FORBIDDEN, format!("Open http://127.0.0.1:{port}/ directly.")).into_response();
    }
    with_page_headers(next.run(request).await)
}

/// Keeps a page to its own scripts, and out of other sites' frames and of every cache.
pub(crate) fn with_page_headers(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "same-origin"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// The host shows up a foreign name that was pointed at this computer, and the origin a script of another site.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()) else { return false };
    let (name, named_port) = host.split_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost")
        && named_port.parse() == Ok(port)
        && headers.get(ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}
