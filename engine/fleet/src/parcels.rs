//! Cuts a message into frames that fit the broker's 1 MiB, and puts them together again.

use std::collections::VecDeque;

use saltern_model::{Problem, Result};

const PIECE: usize = 512 << 10;
/// The parcel's number, the frame's place in it, and how many frames it has.
const HEAD: usize = 8 + 2 + 2;
pub const LARGEST: usize = 64 << 20;
/// Of one sender. The frames of several may alternate.
const MOST_OPEN: usize = 8;

pub fn frames(message: &[u8]) -> Result<Vec<Vec<u8>>> {
    let count =
        u16::try_from(message.len().div_ceil(PIECE)).ok().filter(|_| message.len() <= LARGEST);
    let count =
        count.ok_or_else(|| Problem::new("it is larger than the 64 MiB that can be sent"))?;
    let number = fastrand::u64(..).to_be_bytes();
    let frame = |(piece, at): (&[u8], u16)| {
        [&number[..], &at.to_be_bytes(), &count.to_be_bytes(), piece].concat()
    };
    Ok(message.chunks(PIECE).zip(0..).map(frame).collect())
}

/// The parcels of one sender that are not whole yet.
#[derive(Default)]
pub struct Assembly(VecDeque<Open>);

struct Open {
    number: [u8; 8],
    next: u16,
    bytes: Vec<u8>,
}

impl Assembly {
    /// The message, if this was its last frame. One that lacks a frame is dropped, and sent again.
    pub fn add(&mut self, frame: &[u8]) -> Option<Vec<u8>> {
        let (&[number @ .., a, b, c, d], piece) = frame.split_first_chunk::<HEAD>()?;
        let (at, count) = (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]));
        let mut open = match self.0.iter().position(|it| it.number == number) {
            Some(place) if self.0[place].next == at => self.0.remove(place)?,
            None if at == 0 => Open { number, next: 0, bytes: Vec::new() },
            _ => return None,
        };
        open.bytes.extend_from_slice(piece);
        open.next = at.checked_add(1)?;
        if open.next == count {
            return Some(open.bytes);
        }
        self.0.push_back(open);
        while self.0.len() > MOST_OPEN
            || self.0.iter().map(|it| it.bytes.len()).sum::<usize>() > LARGEST
        {
            self.0.pop_front();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn alternating_and_repeated_frames_give_each_message_whole(
            sizes in [1..3 * PIECE, PIECE - 1..PIECE + 2],
            noise in prop::collection::vec(any::<u8>(), 0..40),
        ) {
            let messages = [vec![1; sizes[0]], vec![2; sizes[1]]];
            let [first, second] = messages.each_ref().map(|it| frames(it).unwrap());
            let (mut assembly, mut found) = (Assembly::default(), Vec::new());
            for at in 0..3 {
                for frame in first.get(at).into_iter().chain(second.get(at)) {
                    found.extend(assembly.add(frame));
                    assembly.add(frame);
                    assembly.add(&noise);
                }
            }
            found.sort();
            prop_assert!(found == messages);
        }
    }

    #[test]
    fn a_sender_that_never_finishes_holds_little() {
        let mut assembly = Assembly::default();
        for number in 0..100u64 {
            assert_eq!(assembly.add(&[&number.to_be_bytes()[..], &[0, 0, 0, 9, 1]].concat()), None);
        }
        assert_eq!(assembly.0.len(), MOST_OPEN);
        assert!(frames(&vec![0; LARGEST + 1]).is_err());
    }
}
