//! Deflate that makes the same choices as Go's at its default level. The bytes of `base64gzip`
//! are kept in states, so any other valid stream would show as a change.

use super::huffman::{Bits, Code};

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
const BLOCK_TOKENS: usize = 1 << 14;
/// A match of this length is taken without a look at the next byte.
const LAZY: usize = 16;
/// A match of this length ends the search.
const NICE: usize = 128;
const CHAIN: usize = 128;
const END_OF_BLOCK: usize = 256;
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol, and the extra bits after it with their count.
#[derive(Clone, Copy)]
struct Symbol(usize, usize, usize);

/// A literal or a length, and after a length the distance.
type Token = (Symbol, Option<Symbol>);

/// Splits a number into one of `2^shift` symbols for each power of two, and the remainder.
fn bucket(number: usize, shift: usize) -> Symbol {
    let extra = (number.max(1).ilog2() as usize).saturating_sub(shift);
    Symbol((extra << shift) + (number >> extra), number & ((1 << extra) - 1), extra)
}

fn copy(length: usize, distance: usize) -> Token {
    let Symbol(code, rest, extra) =
        if length == MAX_MATCH { Symbol(28, 0, 0) } else { bucket(length - 3, 2) };
    (Symbol(END_OF_BLOCK + 1 + code, rest, extra), Some(bucket(distance - 1, 1)))
}

/// Earlier places whose first four bytes hash alike. A place is stored plus one.
struct Chains<'a> {
    bytes: &'a [u8],
    heads: Vec<u32>,
    earlier: Vec<u32>,
}

impl Chains<'_> {
    fn insert(&mut self, at: usize) {
        if let Some(four) = self.bytes[at..].first_chunk() {
            let hash = u32::from_be_bytes(*four).wrapping_mul(0x1e35_a7bd) >> 15;
            self.earlier[at % WINDOW] =
                std::mem::replace(&mut self.heads[hash as usize], at as u32 + 1);
        }
    }

    /// The length and distance of the best match for a place that was just inserted.
    fn best(&self, at: usize) -> Option<(usize, usize)> {
        let wanted = &self.bytes[at..self.bytes.len().min(at + MAX_MATCH)];
        let (mut best, mut from) = (None, at);
        for _ in 0..CHAIN {
            let next = (self.earlier[from % WINDOW] as usize).checked_sub(1);
            let Some(next) = next.filter(|it| *it < from && at - it <= WINDOW) else { break };
            from = next;
            let length = self.bytes[from..].iter().zip(wanted).take_while(|(a, b)| a == b).count();
            if length > best.map_or(MIN_MATCH - 1, |(it, _)| it)
                && (length > MIN_MATCH || at - from <= 4096)
            {
                best = Some((length, at - from));
                if length >= NICE.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}

/// The blocks, then the empty ones of a flush and of the end.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut chains = Chains { bytes, heads: vec![0; 1 << 17], earlier: vec![0; WINDOW] };
    let (mut bits, mut tokens) = (Bits::default(), Vec::new());
    let (mut at, mut block_start) = (0, 0);
    let mut inserted = 0;
    let mut search = |at: usize, to_beat: usize| {
        (inserted..=at.min(bytes.len())).for_each(|it| chains.insert(it));
        inserted = at + 1;
        let left = bytes.len().saturating_sub(at);
        (left >= MIN_MATCH && left > to_beat && to_beat < LAZY).then(|| chains.best(at)).flatten()
    };
    let mut found = search(0, 0);
    while at < bytes.len() {
        let next = search(at + 1, found.map_or(0, |it| it.0));
        match found.filter(|it| next.is_none_or(|next| next.0 <= it.0)) {
            Some((length, distance)) => {
                tokens.push(copy(length, distance));
                at += length;
                found = search(at, 0);
            }
            None => {
                tokens.push((Symbol(bytes[at].into(), 0, 0), None));
                at += 1;
                found = next;
            }
        }
        if tokens.len() == BLOCK_TOKENS || at == bytes.len() {
            block(&mut bits, std::mem::take(&mut tokens), &bytes[block_start..at]);
            block_start = at;
        }
    }
    stored(&mut bits, &[], false);
    stored(&mut bits, &[], true);
    bits.bytes
}

fn stored(bits: &mut Bits, bytes: &[u8], is_last: bool) {
    bits.put(is_last.into(), 3);
    let length = bytes.len() as u16;
    bits.put_bytes(&[&length.to_le_bytes(), &(!length).to_le_bytes(), bytes].concat());
}

fn counts<'a>(symbols: impl Iterator<Item = &'a Symbol>, least: usize) -> Vec<usize> {
    let mut counts = vec![0; least];
    for Symbol(symbol, ..) in symbols {
        counts.resize(counts.len().max(symbol + 1), 0);
        counts[*symbol] += 1;
    }
    counts
}

/// Writes the tokens in the shortest of the three forms.
fn block(bits: &mut Bits, mut tokens: Vec<Token>, bytes: &[u8]) {
    tokens.push((Symbol(END_OF_BLOCK, 0, 0), None));
    let literal_counts = counts(tokens.iter().map(|it| &it.0), 0);
    let mut distance_counts = counts(tokens.iter().flat_map(|it| &it.1), 0);
    if distance_counts.is_empty() {
        distance_counts.push(1);
    }
    let fixed_length = |symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    };
    let fixed =
        [Code::with_lengths((0..288).map(fixed_length).collect()), Code::with_lengths(vec![5; 30])];
    let own = [Code::best(&literal_counts, 15), Code::best(&distance_counts, 15)];
    let runs = run_lengths(&[&own[0].lengths[..], &own[1].lengths].concat());
    let run_counts = counts(runs.iter(), LENGTH_ORDER.len());
    let run_code = Code::best(&run_counts, 7);
    let listed = LENGTH_ORDER.iter().rposition(|it| run_counts[*it] > 0).unwrap_or(0).max(3) + 1;

    let extra: usize =
        tokens.iter().map(|(first, second)| first.2 + second.map_or(0, |it| it.2)).sum();
    let size = |codes: &[Code; 2]| {
        3 + codes[0].cost(&literal_counts) + codes[1].cost(&distance_counts) + extra
    };
    let header =
        14 + 3 * listed + run_code.cost(&run_counts) + runs.iter().map(|it| it.2).sum::<usize>();
    let (fixed_size, own_size) = (size(&fixed), size(&own) + header);
    if bytes.len() <= 0xffff && (bytes.len() + 5) * 8 < fixed_size.min(own_size) {
        return stored(bits, bytes, false);
    }
    let put = |bits: &mut Bits, code: &Code, Symbol(symbol, rest, extra)| {
        code.put(bits, symbol);
        bits.put(rest, extra);
    };
    let codes = if own_size < fixed_size {
        bits.put(4, 3);
        bits.put(literal_counts.len() - 257, 5);
        bits.put(distance_counts.len() - 1, 5);
        bits.put(listed - 4, 4);
        LENGTH_ORDER[..listed].iter().for_each(|it| bits.put(run_code.lengths[*it], 3));
        runs.iter().for_each(|it| put(bits, &run_code, *it));
        own
    } else {
        bits.put(2, 3);
        fixed
    };
    for (first, second) in tokens {
        put(bits, &codes[0], first);
        second.into_iter().for_each(|it| put(bits, &codes[1], it));
    }
}

fn run_lengths(lengths: &[usize]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (run[0], run.len());
        if length > 0 {
            symbols.push(Symbol(length, 0, 0));
            left -= 1;
        }
        while left > 0 {
            let (symbol, least, most, extra) = match (length, left) {
                (_, ..3) => (length, 1, 1, 0),
                (0, 11..) => (18, 11, 138, 7),
                (0, _) => (17, 3, 10, 3),
                _ => (16, 3, 6, 2),
            };
            symbols.push(Symbol(symbol, left.min(most) - least, extra));
            left -= left.min(most);
        }
    }
    symbols
}
