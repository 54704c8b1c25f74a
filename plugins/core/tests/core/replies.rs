//! T10's event streams.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::bodies::{choices, write};
use crate::oracle::assert_chunks_do_not_matter;

fn list(names: impl IntoIterator<Item = &'static str>) -> Value {
    json!({"id": 1, "result": {"tools": Vec::from_iter(names.into_iter().map(|name| json!({"name": name})))}})
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn every_list_in_a_stream_loses_just_the_denied_tools(
        lists in prop::collection::vec(prop::collection::vec(select(vec!["Bash", "Read", "Grep"]), 0..4), 1..4),
        ending in select(vec!["\n", "\r\n", "\r"]),
        size in 1..40_usize,
        mut choices in choices(),
    ) {
        let event = |names: &Vec<_>| String::from_iter(write(&list(names.clone()), &mut choices).lines().map(|line| format!("data: {line}\n")));
        let stream = String::from_iter(lists.iter().map(event).map(|data| format!("id: 1\n{data}\n"))).replace('\n', ending);
        let passed = String::from_utf8(assert_chunks_do_not_matter(stream.as_bytes(), size).unwrap()).unwrap();

        let passed = passed.replace("\r\n", "\n").replace('\r', "\n");
        let data = |event: &str| String::from_iter(event.lines().filter_map(|line| line.strip_prefix("data:")));
        let messages: Vec<Value> = passed.split("\n\n").filter_map(|event| serde_json::from_str(&data(event)).ok()).collect();
        let expected = lists.iter().map(|names| list(names.iter().copied().filter(|name| *name != "Bash")));
        prop_assert_eq!(messages, Vec::from_iter(expected));
    }
}
