//! The prefix codes of deflate, and the bits that they are written as.

#[derive(Default)]
pub struct Bits {
    pub bytes: Vec<u8>,
    /// How many bits of the last byte are still free.
    free: usize,
}

impl Bits {
    /// Writes the lowest bit first.
    pub fn put(&mut self, value: usize, count: usize) {
        for bit in 0..count {
            if self.free == 0 {
                self.bytes.push(0);
                self.free = 8;
            }
            let last = self.bytes.len() - 1;
            self.bytes[last] |= ((value >> bit & 1) as u8) << (8 - self.free);
            self.free -= 1;
        }
    }

    /// Starts at the next whole byte.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.free = 0;
        self.bytes.extend(bytes);
    }
}

pub struct Code {
    pub lengths: Vec<usize>,
    words: Vec<u16>,
}

impl Code {
    pub fn with_lengths(lengths: Vec<usize>) -> Self {
        let (mut words, mut next) = (vec![0; lengths.len()], 0u32);
        for length in 1..=15 {
            next <<= 1;
            for (word, _) in words.iter_mut().zip(&lengths).filter(|(_, it)| **it == length) {
                *word = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
        }
        Self { lengths, words }
    }

    /// The shortest code with no word past `limit` bits, by package-merge.
    pub fn best(counts: &[usize], limit: usize) -> Self {
        let mut used: Vec<_> = counts.iter().copied().zip(0..).filter(|it| it.0 > 0).collect();
        used.sort_unstable();
        // Each level lists weights, and whether each is a symbol. On a tie a package goes first.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..limit.min(used.len().saturating_sub(1).max(1)) {
            let pairs = levels.last().into_iter().flat_map(|it| it.chunks_exact(2));
            let packages = pairs.map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> = packages.chain(used.iter().map(|it| (it.0, true))).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let (mut lengths, mut taken) =
            (vec![0; counts.len()], (2 * used.len()).saturating_sub(2).max(1));
        for level in levels.iter().rev() {
            let symbols = level.iter().take(taken).filter(|it| it.1).count();
            used[..symbols].iter().for_each(|(_, symbol): &(usize, usize)| lengths[*symbol] += 1);
            taken = 2 * (taken - symbols);
        }
        Self::with_lengths(lengths)
    }

    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * length).sum()
    }

    pub fn put(&self, bits: &mut Bits, symbol: usize) {
        bits.put(self.words[symbol].into(), self.lengths[symbol]);
    }
}
