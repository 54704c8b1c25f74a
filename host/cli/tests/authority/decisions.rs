//! The egress API (E6), and external authorisation for an Envoy without the filter.

use remit_conformance::rig::{Launch, Request, Upstream, now, wait_for};
use serde_json::{Value, json};

use crate::common::repository;
use crate::setup::{Authority, claims};

#[test]
fn the_egress_api_answers_and_audits() {
    let digest = format!("sha256:{}", "a".repeat(64));
    let remote = json!({"name": "billing", "cardURL": "https://b.example/card", "digest": digest, "skills": ["look"], "rings": ["ga"]});
    let authority = Authority::start(&format!(
        "rings: [{{name: ga, default: true}}]\nagents: {{actors: [{{name: planner}}], remote: [{remote}]}}"
    ));
    let [token, revoked] =
        ["ada", "bob"].map(|subject| authority.exchange(&authority.root(subject), "planner"));
    let ask = |token: &str, skill: &str| {
        authority.post(
            "/api/v1/agents/egress",
            token,
            json!({"url": "https://b.example/a?key=hush", "skill": skill}),
        )
    };

    let fields = |answer: Value| {
        json!(["allow", "agent", "digest", "reason", "ring"].map(|field| answer[field].clone()))
    };
    assert_eq!(fields(ask(&token, "look").json()), json!([true, "billing", digest, "", "ga"]));
    assert_eq!(
        fields(ask(&token, "pay").json()),
        json!([false, "billing", digest, "skill_not_allowed", "ga"])
    );
    authority.output("revoke --subject bob --reason test");
    assert_eq!([ask(&revoked, "look").status, ask("forged", "look").status], [403, 401]);
    let expired = authority.output("token issue --subject ada --ttl 1");
    wait_for("the expiry", || (Some(now()) >= claims(&expired)["exp"].as_i64()).then_some(())).unwrap();
    assert!((0..50).all(|_| ask(&expired, "look").status == 401));
    assert_eq!(
        ["allow", "deny"].map(|verdict| authority.events(&format!("agent.egress.{verdict}")).len()),
        [1, 2]
    );
    assert!(!authority.output("audit export").contains("hush"));

    authority.break_store();
    assert_eq!([ask(&token, "look").status, ask(&token, "pay").status], [500, 200]);
    assert!(authority.send(&Request::get("/metrics")).text().contains("unaudited_refusals_total 1"));
}

#[test]
fn envoy_is_configured_for_ext_authz_as_the_manual_shows() {
    let policy = "agents: {deniedTools: [Bash], onDeniedTool: strip, actors: [{name: planner}]}\n";
    let (authority, upstream) = (Authority::start(policy), Upstream::start().unwrap());
    authority.output(&format!("build --out dist --upstream {}", upstream.url()));
    let manual = std::fs::read_to_string(repository().join("docs/decision-service.md")).unwrap();
    let shown = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut filter: Value = serde_saphyr::from_str(shown).unwrap();
    filter["typed_config"]["with_request_body"] =
        json!({"max_request_bytes": 1000, "allow_partial_message": true});
    filter["typed_config"]["http_service"]["server_uri"]["timeout"] = "180s".into();
    let mut launch = Launch::new(&authority.project.path("dist")).unwrap();
    launch.replace_filter("remit", vec![filter]).unwrap();
    let (envoy, token) =
        (launch.start().unwrap(), authority.output("token issue --subject ada --actor planner"));
    let post = |path: &str, body: String| {
        envoy
            .send(
                &Request::post(path)
                    .bearer(&token)
                    .header("x-remit-actor", "admin")
                    .header("x-halo-ring", "x")
                    .body(body),
            )
            .unwrap()
    };

    assert_eq!(post("/v1/messages", "{}".into()).status, 200);
    let headers = upstream.take().remove(0).headers;
    assert_eq!(
        ["x-remit-actor", "x-halo-ring", "authorization"].map(|name| headers.all(name).concat()),
        [&b"planner"[..], b"", b""]
    );
    for (path, body, reason) in [
        ("/v1/messages", r#"{"tools":[{"name":"Bash"}]}"#.into(), "tool_denied"),
        ("/v1/messages", format!("{{}}{}{{\"tools\":[]}}", " ".repeat(2000)), "request_unreadable"),
        ("/v1/messages", String::new(), "request_unreadable"),
        ("/../mcp/v1/messages", "{}".into(), "request_unreadable"),
        (&format!("/v1/messages?key={token}"), "{}".into(), "request_malformed"),
    ] {
        assert_eq!(post(path, body).reason(), Some(reason));
    }
    authority.output("agent suspend planner");
    assert_eq!(post("/v1/messages", "{}".into()).reason(), Some("agent_suspended"));
    assert!(upstream.take().is_empty());
}

#[test]
fn a_gateway_that_asks_without_the_request_is_never_told_yes() {
    let authority = Authority::start("agents: {deniedTools: [Bash]}");
    let token = authority.root("ada");
    for path in ["/api/v1/decide/mcp/", "/api/v1/decide/model/v1/models"] {
        let ask = |name, method| authority.send(&Request::get(path).bearer(&token).header(name, method));
        assert_eq!(ask("x-forwarded-method", "GET").status, 200);
        assert_eq!(ask("x-forwarded-method", "POST").reason(), Some("request_unreadable"));
        assert_eq!(ask("x-original-method", "POST").reason(), Some("request_unreadable"));
    }
}
