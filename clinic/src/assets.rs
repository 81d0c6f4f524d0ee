//! The files of the pages.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),+) => { [$((concat!("/", $name), include_str!(concat!("../pages/", $name)))),+] };
}

/// Serves every script and the style sheet.
pub(crate) fn routes() -> Router {
    let files = files!(
        "activities.js",
        "body.js",
        "dom.js",
        "live.js",
        "mannequin.js",
        "messages.js",
        "raster.js",
        "sensors.js",
        "style.css",
        "trace.js"
    );
    files.into_iter().fold(Router::new(), |router, (path, text)| {
        let kind = if path.ends_with(".css") { "text/css; charset=utf-8" } else { "text/javascript; charset=utf-8" };
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    })
}
