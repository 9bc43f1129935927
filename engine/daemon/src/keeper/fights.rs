//! Damps the repairs of a resource that another writer keeps changing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// A resource may be repaired this often at once, and then once in each [`REFILL`].
const BURST: u32 = 30;
const REFILL: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

struct Score {
    /// When its repairs so far will be forgotten.
    clear_at: Instant,
    /// In a fight: how long the next repair is held back, and until when.
    pause: Option<(Duration, Instant)>,
}

#[derive(Default)]
pub struct Fights {
    scores: BTreeMap<String, Score>,
    noise: Noise,
}

/// For a thing that keeps changing in ways that need no repair, such as a log: when the looks at
/// it so far will be forgotten.
type Noise = BTreeMap<String, Instant>;

impl Fights {
    /// Counts a look that found nothing to repair.
    pub fn count_noise(&mut self, key: &str, now: Instant) {
        let clear_at = self.noise.entry(key.into()).or_insert(now);
        *clear_at = now.max(*clear_at) + REFILL;
    }

    /// Counts a repair, and says whether a fight begins with it.
    pub fn count(&mut self, key: &str, now: Instant) -> bool {
        let score = self.scores.entry(key.into()).or_insert(Score { clear_at: now, pause: None });
        score.clear_at = score.clear_at.max(now) + REFILL;
        let was_fighting = score.pause.is_some();
        if was_fighting || score.clear_at > now + REFILL * BURST {
            let pause = score.pause.map_or(REFILL, |(last, _)| (last * 2).min(LONGEST_PAUSE));
            // It is over once the other writer has let a whole pause go by unused.
            (score.pause, score.clear_at) = (Some((pause, now + pause)), now + pause * 2);
        }
        score.pause.is_some() && !was_fighting
    }

    /// Those of `drifted` that may be repaired now, and when there is next something to do.
    pub fn sort(
        &mut self,
        drifted: &BTreeSet<String>,
        now: Instant,
    ) -> (BTreeSet<String>, Option<Instant>) {
        self.scores.retain(|_, score| score.clear_at > now);
        self.noise.retain(|_, clear_at| *clear_at > now);
        let held_until = |key: &String| {
            let by_fight = self.scores.get(key).and_then(|it| it.pause).map(|(_, until)| until);
            let by_noise = self.noise.get(key).and_then(|it| it.checked_sub(REFILL * BURST));
            by_fight.max(by_noise).filter(|it| *it > now)
        };
        let ends = self.scores.values().filter(|it| it.pause.is_some()).map(|it| it.clear_at);
        let next = drifted.iter().filter_map(held_until).chain(ends).min();
        (drifted.iter().filter(|key| held_until(key).is_none()).cloned().collect(), next)
    }

    pub fn keys(&self) -> Vec<String> {
        self.scores
            .iter()
            .filter(|(_, it)| it.pause.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fight_slows_down_to_a_repair_a_minute_and_ends_with_the_other_writer() {
        let (mut fights, start) = (Fights::default(), Instant::now());
        let drifted = BTreeSet::from(["a".to_owned(), "b".to_owned()]);
        let begun = Vec::from_iter((0..=BURST).map(|_| fights.count("a", start)));
        assert_eq!(begun.iter().position(|it| *it), Some(BURST as usize));
        let (mut now, mut pauses) = (start, Vec::new());
        for _ in 0..8 {
            let (free, next) = fights.sort(&drifted, now);
            assert_eq!(free, BTreeSet::from(["b".to_owned()]));
            pauses.extend(next.map(|next| (next - now).as_secs()));
            now = next.unwrap_or(now);
            assert_eq!(fights.sort(&drifted, now).0, drifted);
            assert!(!fights.count("a", now));
        }
        assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 60, 60]);
        fights.sort(&BTreeSet::new(), now + LONGEST_PAUSE * 2);
        assert!(fights.keys().is_empty());
    }

    #[test]
    fn a_repair_every_few_seconds_is_no_fight() {
        let (mut fights, start) = (Fights::default(), Instant::now());
        assert!((0..1000).all(|at| !fights.count("a", start + REFILL * 2 * at)));
    }
}
