//! The cookie that holds a login.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::HeaderName;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;

use super::listener::Peer;
use crate::link::digest;

/// What a request brought, and how its answer must set another.
pub(super) struct Cookie {
    pub token_digest: String,
    name: &'static str,
    flags: &'static str,
}

impl Cookie {
    pub fn set(&self, token: &str, lasts_s: i64) -> [(HeaderName, String); 1] {
        [(SET_COOKIE, format!("{}={token}; Path=/; Max-Age={lasts_s}; {}", self.name, self.flags))]
    }
}

impl<State: Sync> FromRequestParts<State> for Cookie {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &State) -> Result<Self, Infallible> {
        // Only the demo's pages on loopback come with no TLS peer, and there Safari drops a secure cookie.
        let (name, flags) = match request.extensions.get::<Peer>() {
            Some(_) => ("__Host-kinefold", "Secure; HttpOnly; SameSite=Strict"),
            None => ("kinefold", "HttpOnly; SameSite=Strict"),
        };
        let lines = request.headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let token =
            lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='));
        Ok(Self { token_digest: digest(token.unwrap_or_default()), name, flags })
    }
}
