//! Fair choices from the host's random bytes.

use saltern_sdk::machine;

const BATCH: u32 = 256;

#[derive(Default)]
pub struct Chance(Vec<u8>);

impl Chance {
    pub fn byte(&mut self) -> u8 {
        if self.0.is_empty() {
            self.0 = machine::random(BATCH);
        }
        self.0.pop().unwrap_or_default()
    }

    pub fn hex(&mut self, bytes: usize) -> String {
        (0..bytes).map(|_| format!("{:02x}", self.byte())).collect()
    }

    /// A number from 0 to `most`.
    pub fn up_to(&mut self, most: u64) -> u64 {
        let mask = u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        loop {
            // Taking a remainder instead would favour the small numbers.
            let drawn = u64::from_le_bytes(std::array::from_fn(|_| self.byte())) & mask;
            if drawn <= most {
                return drawn;
            }
        }
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.up_to(items.len().checked_sub(1)? as u64) as usize)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.up_to(last as u64) as usize);
        }
    }
}
