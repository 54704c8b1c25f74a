//! Istio: the filter on one gateway, as a `WasmPlugin` or as the newer `TrafficExtension`.

use serde_json::json;

use super::{Options, Parts, target};
use crate::envoy::filters;
use crate::{Error, Files, Gateway};

pub const PLUGIN_FILE: &str = "wasm-plugin.yaml";
pub const EXTENSION_FILE: &str = "traffic-extension.yaml";

const EXTENSIONS: &str = "extensions.istio.io/v1alpha1";

/// Each of the two files is complete, so that the filter cannot be applied without its buffer.
pub fn files(gateway: &Gateway, options: &Options) -> Result<Files, Error> {
    let parts = Parts::new(gateway, options)?;
    let targets = target("Gateway", &options.gateway);

    let router = json!({"name": "envoy.filters.network.http_connection_manager", "subFilter": {"name": "envoy.filters.http.router"}});
    let buffer = json!({
        "applyTo": "HTTP_FILTER",
        "match": {"context": "GATEWAY", "listener": {"filterChain": {"filter": router}}},
        "patch": {"operation": "INSERT_BEFORE", "value": filters::buffer(&parts.config.policy)},
    });
    let clusters = (parts.clusters.iter())
        .map(|cluster| json!({"applyTo": "CLUSTER", "match": {"context": "GATEWAY"}, "patch": {"operation": "ADD", "value": cluster}}));
    let patches: Vec<_> = clusters.chain([buffer]).collect();
    let support = parts.resource(
        "networking.istio.io/v1alpha3",
        "EnvoyFilter",
        json!({"targetRefs": targets, "configPatches": patches}),
    );

    let wasm = json!({
        "url": parts.image_url(),
        "sha256": parts.image.digest,
        "failStrategy": "FAIL_CLOSE",
        "pluginConfig": parts.config,
    });
    let extension = json!({"targetRefs": targets, "phase": "AUTHZ", "wasm": wasm});
    let mut plugin = wasm;
    (plugin["targetRefs"], plugin["phase"]) = (targets, "AUTHZ".into());

    let mut files = parts.files();
    files.add_yaml(PLUGIN_FILE, &[support.clone(), parts.resource(EXTENSIONS, "WasmPlugin", plugin)])?;
    files.add_yaml(EXTENSION_FILE, &[support, parts.resource(EXTENSIONS, "TrafficExtension", extension)])?;
    Ok(files)
}
