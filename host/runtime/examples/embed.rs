use remit_core::{Head, Policy, Settings, policy::from_json};
use remit_runtime::{Body, Runtime};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let document = from_json(br#"{"agents": {"deniedTools": ["Bash"]}}"#)?;
    let policy = Policy::new(document).map_err(remit_runtime::Error::Policy)?;
    let settings = Settings { anonymous: true, ..Settings::default() };
    let gate = Runtime::new()?.load(policy, settings, ".".as_ref())?;

    let head = Head { method: "POST", authority: "llm.example", target: "/v1/messages", headers: &[] };
    let body = br#"{"model": "claude-haiku-4-5", "tools": [{"name": "Bash"}]}"#;
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs() as i64;
    println!("{}", gate.decide(&head, Body::Whole(body), now).record(gate.policy(), now).line());
    Ok(())
}
