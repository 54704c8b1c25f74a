//! Contenders take short turns, so that whatever else slows the machine slows them alike.

use std::time::Duration;

use crate::Result;
use crate::contender::{CONNECTIONS, Contender, Sample};
use crate::figures::Spread;
use crate::workload::Load;

#[derive(Clone, Copy)]
pub struct Rounds {
    pub count: usize,
    /// How long a contender's turn should take.
    pub turn: Duration,
    /// The time between requests, for a fixed rate.
    pub interval: Option<Duration>,
}

impl Rounds {
    /// A sample for each round, for each contender.
    pub fn play(self, contenders: &mut [Contender], load: &Load) -> Result<Vec<Vec<Sample>>> {
        let lengths: Vec<_> =
            contenders.iter_mut().map(|contender| self.warm_up(contender, load)).collect::<Result<_>>()?;
        let mut samples: Vec<Vec<_>> = contenders.iter().map(|_| Vec::new()).collect();
        for round in 0..self.count {
            for index in (0..contenders.len()).map(|place| (place + round) % lengths.len()) {
                let numbers = round * lengths[index]..(round + 1) * lengths[index];
                samples[index].push(contenders[index].run(load, numbers, self.interval)?);
            }
        }
        Ok(samples)
    }

    /// Returns how many requests fill a turn.
    fn warm_up(self, contender: &mut Contender, load: &Load) -> Result<usize> {
        if !load.may_repeat {
            return Ok((load.requests.len() / self.count).max(1));
        }
        let mut count = CONNECTIONS * 2;
        loop {
            let full_rate = contender.run(load, 0..count, None)?.per_second;
            if count as f64 / full_rate >= self.turn.as_secs_f64() / 2.0 {
                let rate = self.interval.map_or(full_rate, |interval| interval.as_secs_f64().recip());
                return Ok(((rate * self.turn.as_secs_f64()) as usize).max(CONNECTIONS * 2));
            }
            count *= 2;
        }
    }
}

/// The CPU time that `samples` add to the bare Envoy's in the same round.
pub fn added(samples: &[Sample], bare: &[Sample]) -> Spread {
    Spread::of(samples.iter().zip(bare).map(|(sample, bare)| sample.cpu_micros - bare.cpu_micros))
}

pub fn total(samples: &[Sample]) -> Spread {
    Spread::of(samples.iter().map(|sample| sample.cpu_micros))
}
