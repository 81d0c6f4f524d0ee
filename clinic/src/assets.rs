//! The files of the pages.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal)+) => { [$((concat!("/", $name), include_str!(concat!("../pages/", $name)))),+] };
}

/// Serves every script and style sheet. They hold nothing about anyone.
pub(crate) fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    let files = files!(
        "activities.js" "body.js" "dom.js" "live.js" "mannequin.js" "messages.js" "monitor.js" "raster.js" "sensors.js"
        "style.css" "trace.js"
        "home/figure.js" "home/main.js" "home/sounds.js" "home/steps.js" "home/style.css"
        "clinic/access.js" "clinic/api.js" "clinic/main.js" "clinic/patient.js" "clinic/patients.js" "clinic/plan.js"
        "clinic/replay.js" "clinic/style.css" "clinic/teaching.js" "clinic/watch.js"
    );
    files.into_iter().fold(Router::new(), |router, (path, text)| {
        let kind = if path.ends_with(".css") { "text/css; charset=utf-8" } else { "text/javascript; charset=utf-8" };
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    })
}
