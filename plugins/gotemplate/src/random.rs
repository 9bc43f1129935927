//! Bytes from a key. They must stay the same in every release, or operators' passwords would change.

use sha2::{Digest, Sha256};

/// SHA-256 of a key and a counter.
pub struct Random {
    key: [u8; 32],
    block: [u8; 32],
    given: u64,
}

impl Random {
    pub fn new(key: [u8; 32]) -> Self {
        Self { key, block: [0; 32], given: 0 }
    }

    pub fn byte(&mut self) -> u8 {
        let at = (self.given % 32) as usize;
        if at == 0 {
            let hash = Sha256::new().chain_update(self.key).chain_update(self.given.to_be_bytes());
            self.block = hash.finalize().into();
        }
        self.given += 1;
        self.block[at]
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.byte()).collect()
    }

    pub fn below(&mut self, end: u64) -> u64 {
        (u128::from_be_bytes(std::array::from_fn(|_| self.byte())) % u128::from(end)) as u64
    }
}
