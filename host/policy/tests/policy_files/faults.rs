//! A fault is named, placed and safe to print.

use std::fs;

use crate::common::{assert_refused, load, shown, try_load};

#[test]
fn a_typo_gets_its_place_its_line_and_the_nearest_name() {
    assert_refused(
        "agents:\n  deniedTool: [Bash]\n",
        &["remit.yaml:2:3:", "unknown key `deniedTool`", "2 |   deniedTool: [Bash]", "mean `deniedTools`?"],
    );
    assert_refused("gateway: {mode: monitr}", &["remit.yaml:1:17:", "did you mean `monitor`?"]);
    assert_refused("colour: red", &["expected one of: authority, issuers"]);
}

#[test]
fn all_faults_come_at_once_in_the_order_of_the_file() {
    let text = "rings:\n  - {name: é, profile: strikt}\nprofiles: [{name: strict}]\n\
        agents:\n  maxDepth: 9\nauthority:\n  publicKeyFile: absent.pem\nmodels:\n  gpt-4.1: [ok, '']\n";
    let error = try_load(text).unwrap_err();
    let places: Vec<_> = error.findings().map(|f| (f.line.unwrap(), f.column.unwrap(), &*f.path)).collect();
    let expected = [
        (2, 15, "rings[0].profile"),
        (5, 3, "agents.maxDepth"),
        (7, 3, "authority.publicKeyFile"),
        (9, 17, "models.gpt-4.1[1]"),
    ];
    assert_eq!(places, expected);
    assert_refused(text, &["did you mean `strict`?", "`absent.pem` does not exist", "5 |   maxDepth: 9"]);
}

#[test]
fn a_rule_has_a_line() {
    let loaded = load("agents:\n  deniedTools:\n    - Bash\n    # more\n    - Write\n");
    assert_eq!(loaded.line_of("agents.deniedTools[1]"), Some(5));
    assert_eq!(loaded.line_of("agents.maxDepth"), Some(1));
    assert_eq!(loaded.line_of("credential"), None);
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    for (text, part) in [
        ("agents: {}\nagents: {}\n", "2:1: the key `agents` is repeated"),
        ("models:\n  a: [x]\n  a: [y]\n", "the key `a` is repeated"),
        ("{\"agents\": {\"maxDepth\": 1, \"maxDepth\": 5}}", "the key `maxDepth` is repeated"),
        ("agents: {}\n---\nagents: {}\n", "a second YAML document"),
        ("", "is empty"),
        ("---\n# nothing yet\n", "is empty"),
        ("agents:\n  deniedTools: Bash\n", "2:16: expected a list"),
        ("agents:\n  deniedTools:\n    - Bash: rm\n", "expected text"),
        ("agents:\n  deniedTools:\n    - Bash\n    -\n", "agents.deniedTools[1]"),
        ("agents:\n\tmaxDepth: 1\n", "indent with spaces"),
        ("agents:\n  allowedModels:\n    # - haiku\n", "2:3: agents.allowedModels: has no value"),
        ("agents: {actors: [{name: a, tools: null}]}", "agents.actors[0].tools: has no value"),
        ("agents: {actors: [&a {name: a, tools: ~}, {<<: *a, name: b}]}", "actors[1].tools: has no value"),
        ("authority:\n", "authority: has no value"),
        ("agents: {maxTTLSeconds: 15m}", "a whole number"),
        ("agents: {experiments: no}", "true or false"),
        ("rings: [{name: a, percent: 5%}]", "a number"),
        ("agents: {deniedTools: [*_delete]}", "in quotes"),
        ("agents: {deniedTools: [!Bash Read]}", "Bash"),
        ("agents: {actors: [{tools: []}]}", "the key `name` is missing"),
        ("- agents\n", "expected a block"),
    ] {
        assert_refused(text, &[part]);
    }
}

#[test]
fn a_fault_in_a_key_file_points_at_the_field_that_names_it() {
    let issuer = |keys: &str| format!("issuers: [{{issuer: i, audience: a, subjects: [s], {keys}}}]");
    for (keys, part) in [
        ("publicKeyFile: a.jwks.json", "issuers[0].publicKeyFile: `a.jwks.json`: no `-----BEGIN PUBLIC"),
        ("jwksFile: a.pub.pem", "issuers[0].jwksFile: `a.pub.pem` cannot be read: this is not a JSON"),
        ("publicKeyFile: .", "`.` cannot be read"),
        ("publicKeyFile: a.pub.pem, publicKey: x", "also given inline"),
        ("publicKeyFile: '-----BEGIN PUBLIC KEY-----'", "goes in `publicKey`"),
    ] {
        assert_refused(&issuer(keys), &[part]);
    }
    assert_eq!(try_load(&issuer("jwksFile: absent")).unwrap_err().findings().count(), 1);
}

#[test]
fn a_missing_policy_says_how_to_get_one() {
    let error = remit_policy::load(tempfile::tempdir().unwrap().path().join("remit.yaml")).unwrap_err();
    assert!(shown(&error).contains("remit.yaml: does not exist") && shown(&error).contains("remit init"));
}

#[test]
fn no_error_shows_a_secret() {
    let secret = "MC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLsLMREScVpezJpGXA7rAMcrn9g";
    let block = |indent: &str| {
        ["-----BEGIN PRIVATE KEY-----", secret, "c2hvcnQ=", "-----END PRIVATE KEY-----"]
            .map(|line| format!("{indent}{line}\n"))
            .concat()
    };
    let jwks = format!("jwks: {{keys: [{{kty: OKP, d: {secret}}}]}}");
    for text in [
        format!("authority:\n  publicKey: |\n{}", block("    ")),
        format!("authority:\n  publicKey: |\n{}", block("")),
        format!("authority:\n  publicKeyFile: |\n{}", block("    ")),
        format!("authority: {{publicKey: {:?}}}", block("")),
        format!("issuers: [{{issuer: i, audience: a, subjects: [s], {jwks}}}]"),
        format!("authority: {{{secret}}}"),
        format!("authority: {{publicKeyFile: {secret}}}"),
        block(""),
    ] {
        let error = try_load(&text).unwrap_err();
        let said = format!("{}{error:?}", shown(&error));
        assert!(!said.contains(&secret[..10]) && !said.contains("c2hvcnQ"), "{said}");
    }
}

#[test]
fn no_error_steers_a_terminal_or_fills_it() {
    let long = format!("{{\"models\": {{\"a\": [{}\"\"]}}}}", "\"m\", ".repeat(20_000));
    for text in [
        "agents: {maxDepth: 9} # \u{1b}[2J\u{202e}",
        "agents: {maxDepth: 9} # \u{202e}\u{85}",
        "\"\\e[2J\\u202e\": 1",
        "models: {\"\\e[2J\": ['']}",
        &long,
    ] {
        let shown = shown(&try_load(text).unwrap_err());
        assert!(!shown.contains(['\u{1b}', '\u{202e}', '\u{85}']) && shown.len() < 1000, "{shown:?}");
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    let level = |n: usize| format!("  l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    let levels: String = (1..30).map(level).collect();
    assert_refused(
        &format!("issuers:\n- jwks:\n   l0: &l0 [x]\n{}", levels.replace("  l", "   l")),
        &["too large"],
    );

    let wide = format!("models:\n  a: [&a {}]\n  b: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    assert_refused(&wide, &["too large"]);
    assert_refused(&format!("issuers: [{{jwks: {}{}}}]", "[".repeat(99), "]".repeat(99)), &["nested"]);

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::File::create(&file).unwrap().set_len(1 << 30).unwrap();
    assert!(remit_policy::load(&file).unwrap_err().to_string().contains("larger than 32 MiB"));
}
