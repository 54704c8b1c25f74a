//! What `remit build` writes for each host.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::common::Project;

fn project() -> Project {
    let project = Project::new();
    project.run("init").ok();
    project
}

#[test]
fn no_output_holds_a_private_key_and_only_private_files_hold_the_secret() {
    let project = project();
    let (secret, key) = (project.read(".remit/gateway.secret"), project.read(".remit/signing.pem"));
    for (host, flags, holders) in
        [("envoy", "", 3), ("kong", "--mount /k", 2), ("istio", "", 0), ("envoy-gateway", "", 0)]
    {
        let built =
            project.run(&format!("build --out {host} --for {host} {flags} --output json")).ok().json();
        let files = built["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| project.path(host).join(file.as_str().unwrap()));
        let holds_secret = |file: &std::path::PathBuf| {
            let text = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
            assert!(!text.contains(key.lines().nth(1).unwrap()));
            assert_eq!(
                file.metadata().unwrap().permissions().mode() & 0o077 == 0,
                text.contains(secret.trim()),
                "{file:?}"
            );
            text.contains(secret.trim())
        };
        assert_eq!(files.filter(holds_secret).count(), holders);
    }
}

#[test]
fn the_manifests_pin_an_image_that_holds_the_module_and_fail_closed() {
    let project = project();
    project
        .run("build --out a --for istio")
        .ok()
        .prints("skopeo copy")
        .prints("envsubst '$REMIT_GATEWAY_SECRET'");
    project.edit("remit.yaml", "maxDepth: 2", "maxDepth: 1");
    project.run("build --out b --for envoy-gateway --gateway llm --route claude").ok();
    assert_eq!(project.read("a/image/index.json"), project.read("b/image/index.json"));

    let blob = |descriptor: &Value| {
        let bytes = std::fs::read(
            project.path("a/image/blobs").join(descriptor["digest"].as_str().unwrap().replace(':', "/")),
        )
        .unwrap();
        assert_eq!(descriptor["digest"], remit_core::digest(&bytes));
        bytes
    };
    let index: Value = serde_json::from_str(&project.read("a/image/index.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&blob(&index["manifests"][0])).unwrap();
    let (layer, mut module) = (blob(&manifest["layers"][0]), Vec::new());
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&*layer));
    let mut entry = archive.entries().unwrap().next().unwrap().unwrap();
    entry.read_to_end(&mut module).unwrap();
    assert!(entry.path().unwrap().ends_with("plugin.wasm") && module == remit_modules::MODEL_FILTER);

    let digest = index["manifests"][0]["digest"].as_str().unwrap().replace("sha256:", "");
    let last_spec = |file| {
        serde_saphyr::from_str::<Value>(project.read(file).rsplit("\n---\n").next().unwrap()).unwrap()["spec"]
            .take()
    };
    for wasm in [last_spec("a/wasm-plugin.yaml"), last_spec("a/traffic-extension.yaml")["wasm"].take()] {
        assert!(wasm["sha256"] == digest && wasm["failStrategy"] == "FAIL_CLOSE", "{wasm}");
        serde_json::from_value::<remit_core::Config>(wasm["pluginConfig"].clone())
            .unwrap()
            .compile()
            .unwrap();
    }
    let extension = last_spec("b/envoy-gateway.yaml");
    assert!(
        extension["wasm"][0]["code"]["image"]["sha256"] == digest
            && extension["wasm"][0]["failOpen"] == false
    );
    assert_eq!(extension["targetRefs"][0]["name"], "claude");
}

#[test]
fn what_cannot_be_enforced_or_would_be_ignored_does_not_build() {
    let project = project();
    for (flags, complaint) in [
        ("--for istio --traffic egress", "use --for envoy"),
        ("--for kong --listen 127.0.0.1:1", "need --for envoy"),
        ("--for kong", "--mount"),
        ("--for istio --image r.example/remit:1", "without a tag"),
        ("--anonymous --key-env KEY", "anyone could spend the key"),
        ("--anonymous --traffic egress", "needs a credential"),
        ("--server github", "only to MCP"),
        ("--upstream http://api.anthropic.com", "unencrypted"),
        ("--ca-cert .remit/signing.pem", "no private key"),
        ("--state elsewhere", "remit client add"),
    ] {
        project.run(&format!("build --out dist {flags}")).exits(2).complains(complaint);
    }
    project
        .write("remit.yaml", "agents: {deniedTools: [Bash]}")
        .run("build --out dist")
        .exits(2)
        .complains("no issuer is trusted");
    assert!(!project.path("dist").exists());
    project.run("build --out dist --anonymous").ok();
    assert!(!project.read("dist/envoy.yaml").contains("ENVIRONMENT"));
}
