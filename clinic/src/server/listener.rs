//! Accepts connections, and speaks nothing but TLS on them.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::{Clinic, routes};
use crate::{Error, Result};

/// For the handshake, and for each request's head.
const PATIENCE: Duration = Duration::from_secs(15);
const MAX_HEAD_BYTES: usize = 64 << 10;

/// Where a request came from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

impl Clinic {
    /// Serves in the background until the runtime ends, and returns the address that it took.
    pub async fn serve(self: &Arc<Self>, address: &str) -> Result<SocketAddr> {
        let failed = |cause| Error::Port { what: address.into(), cause, option: "--listen, such as 0.0.0.0:8443" };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let taken = listener.local_addr().map_err(failed)?;
        let clinic = Arc::clone(self);
        // What fails now is tried again at the next start.
        tokio::spawn(async move { clinic.work(Self::summarise_unread).await.ok() });
        let (router, acceptor) = (routes::router(self), TlsAcceptor::from(self.identity.config.clone()));
        tokio::spawn(async move {
            loop {
                let (stream, peer) = match listener.accept().await {
                    Ok(accepted) => accepted,
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        sleep(Duration::from_millis(500)).await;
                        continue;
                    }
                };
                let (router, acceptor) = (router.clone(), acceptor.clone());
                tokio::spawn(async move {
                    stream.set_nodelay(true).ok()?;
                    let stream = timeout(PATIENCE, acceptor.accept(stream)).await.ok()?.ok()?;
                    let service = TowerToHyperService::new(router);
                    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
                        request.extensions_mut().insert(Peer(peer.ip()));
                        service.call(request)
                    });
                    let mut http = http1::Builder::new();
                    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
                    http.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()
                });
            }
        });
        Ok(taken)
    }
}
