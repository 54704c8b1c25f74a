//! Requests whose declarations are known, and the many ways to write the same JSON.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

/// Long enough to cross the scanner's blocks, with every kind of escape at every offset.
pub fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "lorem ipsum dolor ",
        "\\",
        "\"",
        "\n",
        "\t",
        "\u{1}",
        "/",
        "u",
        "n",
        "é",
        "語",
        "🦀",
        "{\"tools\":[",
        "]}",
    ];
    prop::collection::vec(select(pieces.to_vec()), 0..60).prop_map(|pieces| pieces.concat())
}

/// Anything, under keys that would matter elsewhere.
pub fn noise() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        select(vec![json!(null), json!(true), json!(false), json!(0), json!(-1.5e-7), json!("Bash")]),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        let key = select(vec!["model", "tools", "name", "type", "content", "", "k"]).prop_map(str::to_owned);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(key, inner, 0..4).prop_map(|members| json!(members)),
        ]
    })
}

pub fn tools() -> impl Strategy<Value = Vec<Value>> {
    let function = (select(vec!["Bash", "Read", "Grep", "météo"]), text(), noise())
        .prop_map(|(name, description, schema)| json!({"name": name, "description": description, "input_schema": schema}));
    let hosted =
        select(vec!["web_search_20250305", "memory_20250818"]).prop_map(|kind| json!({"type": kind}));
    prop::collection::vec(prop_oneof![3 => function, 1 => hosted], 0..5)
}

/// A Messages body, with tools at its top and in one message.
pub fn request(top: &[Value], added: &[Value], noise: &Value) -> Value {
    let additions = added.iter().map(
        |tool| json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}}),
    );
    let content: Vec<_> =
        additions.chain([json!({"type": "tool_use", "name": "Bash", "input": noise})]).collect();
    json!({"model": "m", "metadata": noise, "messages": [{"role": "user", "content": content}], "tools": top})
}

/// Writes `value` with the spaces, escapes and order of keys that `choices` picks.
pub fn write(value: &Value, choices: &mut impl Iterator<Item = u8>) -> String {
    let mut space =
        || ["", "", "", " ", "\r\n\t", "                    "][usize::from(choices.next().unwrap()) % 6];
    let (before, after) = (space(), space());
    let written = match value {
        Value::String(text) if choices.next().unwrap().is_multiple_of(4) => {
            format!("\"{}\"", String::from_iter(text.encode_utf16().map(|unit| format!("\\u{unit:04X}"))))
        }
        Value::Array(items) => {
            format!("[{}{after}]", Vec::from_iter(items.iter().map(|item| write(item, choices))).join(","))
        }
        Value::Object(members) => {
            let mut members =
                Vec::from_iter(members.iter().map(|(key, value)| {
                    format!("{}:{}", write(&json!(key), choices), write(value, choices))
                }));
            let turn = usize::from(choices.next().unwrap()) % members.len().max(1);
            members.rotate_left(turn);
            format!("{{{}{after}}}", members.join(","))
        }
        _ => value.to_string(),
    };
    format!("{before}{written}{after}")
}

pub fn choices() -> impl Strategy<Value = std::iter::Cycle<std::vec::IntoIter<u8>>> {
    prop::collection::vec(any::<u8>(), 1..40).prop_map(|choices| choices.into_iter().cycle())
}
