//! A message that is encrypted to public keys.

use miniz_oxide::inflate::{decompress_to_vec_with_limit, decompress_to_vec_zlib_with_limit};
use saltern_sdk::{Problem, Result};
use sha1::{Digest, Sha1};

use super::packet::{self, Packet};
use super::{SecretKey, cipher, damaged, unsupported};
use crate::cursor::Cursor;

const SESSION_KEY: u8 = 1;
const COMPRESSED: u8 = 8;
const LITERAL: u8 = 11;
const CFB_DATA: u8 = 18;
const OCB_DATA: u8 = 20;
/// A key file has 148 bytes, and as many again for each version.
const LARGEST: usize = 1 << 20;
/// git-crypt writes a message for each. An attempt is slow.
const MOST_RECIPIENTS: usize = 16;

pub struct Message {
    recipients: Vec<Packet>,
    data: Packet,
}

impl Message {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let mut recipients =
            if bytes.len() <= LARGEST { packet::read_any(bytes)? } else { Vec::new() };
        let data = recipients.pop();
        let are_keys = (1..=MOST_RECIPIENTS).contains(&recipients.len())
            && recipients.iter().all(|it| it.tag == SESSION_KEY);
        let message = data.filter(|_| are_keys).map(|data| Self { recipients, data });
        message.ok_or_else(|| Problem::new("it is no key file that is encrypted to a GPG key"))
    }

    pub fn open(&self, keys: &[SecretKey], passphrase: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut failure = Problem::new("no exported GPG key is a collaborator's");
        for recipient in &self.recipients {
            let mut rest = Cursor(&recipient.body);
            let (version, id, _algorithm) = (rest.byte()?, rest.array()?, rest.byte()?);
            if version != 3 {
                return Err(unsupported(format!("a GPG message of version {version}")));
            }
            for key in keys.iter().filter(|key| key.may_be(id)) {
                match key.session_key(rest.0, passphrase) {
                    Ok((cipher, key)) => return contents(&self.decrypt(cipher, &key)?, true),
                    Err(problem) => failure = problem,
                }
            }
        }
        Err(failure)
    }

    fn decrypt(&self, cipher: u8, key: &[u8]) -> Result<Vec<u8>> {
        if key.len() != cipher::key_length(cipher)? {
            return Err(damaged());
        }
        match (self.data.tag, self.data.body.as_slice()) {
            (CFB_DATA, [1, ciphertext @ ..]) => decrypt_cfb(key, ciphertext),
            (OCB_DATA, body @ [1, _, 2, ..]) => decrypt_ocb(key, body),
            _ => Err(unsupported("the way in which the GPG message is encrypted")),
        }
    }
}

/// The text lies between a random prefix and a packet that holds the SHA-1 of all before it.
fn decrypt_cfb(key: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>> {
    let opened = cipher::cfb(key, &[0; cipher::BLOCK], ciphertext)?;
    let intact = opened.split_last_chunk::<20>().filter(|(all, sum)| Sha1::digest(all) == **sum);
    let text = intact.and_then(|(all, _)| all.get(cipher::BLOCK + 2..)?.strip_suffix(b"\xd3\x14"));
    text.map(Vec::from).ok_or_else(damaged)
}

/// Each chunk has a tag, and an empty last one vouches for the whole length.
fn decrypt_ocb(key: &[u8], body: &[u8]) -> Result<Vec<u8>> {
    let mut rest = Cursor(body);
    let (header, iv) = (rest.array::<4>()?, rest.array::<15>()?);
    let (chunks, last_tag) = rest.0.split_last_chunk::<{ cipher::BLOCK }>().ok_or_else(damaged)?;
    let open = |index: u64, length: &[u8], chunk: &[u8]| {
        let (index, mut nonce) = (index.to_be_bytes(), iv);
        nonce[7..].iter_mut().zip(index).for_each(|(byte, mask)| *byte ^= mask);
        cipher::ocb(key, nonce, &[&[0xc0 | OCB_DATA][..], &header, &index, length].concat(), chunk)
    };
    // No message here is as long as a larger chunk.
    let chunk_size = 64 << header[3].min(16);
    let (mut text, mut index) = (Vec::new(), 0);
    for chunk in chunks.chunks(chunk_size + cipher::BLOCK) {
        text.extend(open(index, &[], chunk)?);
        index += 1;
    }
    open(index, &(text.len() as u64).to_be_bytes(), last_tag).map(|_| text)
}

/// The file among decrypted packets, which may also hold signatures.
fn contents(packets: &[u8], may_be_compressed: bool) -> Result<Vec<u8>> {
    let packet =
        packet::read(packets)?.into_iter().find(|it| matches!(it.tag, COMPRESSED | LITERAL));
    let Packet { tag, body } = packet.ok_or_else(damaged)?;
    let mut rest = Cursor(&body);
    let inner = match (tag, rest.byte()?) {
        (LITERAL, _) => {
            let (_name, _time) = (rest.counted(1)?, rest.take(4)?);
            return Ok(rest.0.into());
        }
        _ if !may_be_compressed => return Err(damaged()),
        (_, 0) => Ok(rest.0.into()),
        (_, 1) => decompress_to_vec_with_limit(rest.0, LARGEST),
        (_, 2) => decompress_to_vec_zlib_with_limit(rest.0, LARGEST),
        _ => return Err(unsupported("a GPG message that is compressed with BZip2")),
    };
    contents(&inner.map_err(|_| damaged())?, false)
}
