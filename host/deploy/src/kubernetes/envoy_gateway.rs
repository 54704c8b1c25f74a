//! Envoy Gateway: the filter on one route, and what that route's gateway needs for it.

use serde_json::json;

use super::{Options, Parts, target};
use crate::envoy::filters::{BUFFER, CONNECTION_BUFFER_BYTES, REMIT, held_bytes};
use crate::{Error, Files, Gateway};

pub const FILE: &str = "envoy-gateway.yaml";

const API: &str = "gateway.envoyproxy.io/v1alpha1";

pub fn files(gateway: &Gateway, options: &Options) -> Result<Files, Error> {
    let parts = Parts::new(gateway, options)?;
    let route = target("HTTPRoute", &options.route);

    // By default the buffer comes first, and then a refused request's headers would go upstream.
    let mut proxy = json!({"filterOrder": [{"name": BUFFER, "after": "envoy.filters.http.wasm"}]});
    if !parts.clusters.is_empty() {
        let patches = parts
            .clusters
            .iter()
            .map(|cluster| json!({"op": "add", "path": "/static_resources/clusters/-", "value": cluster}));
        proxy["bootstrap"] = json!({"type": "JSONPatch", "jsonPatches": patches.collect::<Vec<_>>()});
    }
    let client = json!({
        "targetRefs": target("Gateway", &options.gateway),
        "connection": {"bufferLimit": CONNECTION_BUFFER_BYTES.to_string()},
        // Bedrock's ARNs hold an encoded slash, which would otherwise be answered with a redirect.
        "path": {"escapedSlashesAction": "KeepUnchanged"},
    });
    let backend = json!({
        "targetRefs": route,
        "requestBuffer": {"limit": held_bytes(&parts.config.policy).to_string()},
        "timeout": {"http": {"requestTimeout": "0s"}},
    });
    let code = json!({"type": "Image", "image": {"url": parts.image_url(), "sha256": parts.image.digest}});
    let extension = json!({"targetRefs": route, "wasm": [{"name": REMIT, "code": code, "failOpen": false, "config": parts.config}]});

    let resources = [
        ("EnvoyProxy", proxy),
        ("ClientTrafficPolicy", client),
        ("BackendTrafficPolicy", backend),
        ("EnvoyExtensionPolicy", extension),
    ];
    let mut files = parts.files();
    files.add_yaml(FILE, &resources.map(|(kind, spec)| parts.resource(API, kind, spec)))?;
    Ok(files)
}
