//! If no loosening is reported, the core passes no request under the new policy that it refused under the old.

mod areas;
mod probe;

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::probe::Probes;
use crate::common::try_load;

/// Draws families of policies from `template`, in which `«a¦b»` is a choice, and compares each pair in a family.
fn assert_sound(template: &str, probes: &Probes, families: u32) {
    let choices = template.matches('«').count();
    let changes = vec((0..choices, any::<Index>()), 1..3);
    let config = Config {
        cases: families,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let (tightenings, caught) = (Cell::new(0), Cell::new(0));
    let outcome =
        TestRunner::new(config).run(&(vec(any::<Index>(), choices), vec(changes, 8)), |(base, family)| {
            let member = |changes: &Vec<(usize, Index)>| {
                let mut picks = base.clone();
                changes.iter().for_each(|(choice, pick)| picks[*choice] = *pick);
                let text = chosen(template, &picks);
                let loaded = try_load(&text).ok()?;
                Some((probes.passes(&loaded.policy), loaded, text))
            };
            let members: Vec<_> = family.iter().chain([&Vec::new()]).filter_map(member).collect();
            for (passed, old, old_text) in &members {
                for (passes, new, new_text) in members.iter().filter(|(passes, ..)| passes != passed) {
                    let is_reported = !new.loosenings(Some(&old.policy)).is_empty();
                    match passes.iter().zip(passed).position(|(passes, passed)| *passes && !passed) {
                        Some(_) if is_reported => caught.update(|count| count + 1),
                        Some(at) => prop_assert!(
                            false,
                            "{} passes\n{new_text}\nbut not\n{old_text}",
                            probes.describe(at)
                        ),
                        None => tightenings.update(|count| count + u32::from(!is_reported)),
                    }
                }
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    // Reporting everything would be sound too, and probes that never differ would prove nothing.
    assert!(tightenings.get() > families && caught.get() > families, "{tightenings:?} and {caught:?}");
}

fn chosen(template: &str, picks: &[Index]) -> String {
    let mut pieces = template.split('«');
    let start = pieces.next().unwrap().to_owned();
    pieces.zip(picks).fold(start, |text, (piece, pick)| {
        let (options, rest) = piece.split_once('»').unwrap();
        text + *pick.get::<&str>(&options.split('¦').collect::<Vec<_>>()) + rest
    })
}
