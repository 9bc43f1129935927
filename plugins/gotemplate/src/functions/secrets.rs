//! Random values and passwords. What is random here is the same for one seed.

use aes::Aes256;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use data_encoding::HEXLOWER;
use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::{Call, Function, base64_decode, base64_encode, exactly};
use crate::limits::check_text;
use crate::{Result, Value};

/// What a deliberately slow function costs, of the engine's steps.
pub const SLOW: usize = 100_000;
const BCRYPT_COST: u32 = 10;
const BLOCK: usize = 16;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "randAlphaNum", |c| letters(c, u8::is_ascii_alphanumeric)),
    exactly(1, "randAlpha", |c| letters(c, u8::is_ascii_alphabetic)),
    exactly(1, "randNumeric", |c| letters(c, u8::is_ascii_digit)),
    exactly(1, "randAscii", |c| letters(c, |it| (b' '..=b'~').contains(it))),
    exactly(1, "randBytes", |c| {
        check_text(c.count(0)?)?;
        Ok(base64_encode(&c.engine.random(b"bytes")?.bytes(c.count(0)?)).into())
    }),
    exactly(2, "randInt", |c| {
        let (least, end) = (c.int(0)?, c.int(1)?);
        if least >= end {
            return Err("the range is empty".into());
        }
        Ok(Value::int(
            least.wrapping_add_unsigned(c.engine.random(b"int")?.below(end.abs_diff(least))),
        ))
    }),
    exactly(1, "shuffle", |c| {
        let mut letters: Vec<char> = c.str(0)?.chars().collect();
        let mut random = c.engine.random(b"shuffle")?;
        for last in (1..letters.len()).rev() {
            letters.swap(last, random.below(last as u64 + 1) as usize);
        }
        Ok(String::from_iter(letters).into())
    }),
    exactly(0, "uuidv4", |c| {
        let mut bytes = block(c, b"uuid")?;
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
        Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|it| HEXLOWER.encode(&bytes[it])).join("-").into())
    }),
    exactly(1, "bcrypt", |c| Ok(bcrypt(c, 0)?.into())),
    exactly(2, "htpasswd", |c| match c.str(0)? {
        user if user.contains(':') => Ok(format!("invalid username: {user}").into()),
        user => Ok(format!("{user}:{}", bcrypt(c, 1)?).into()),
    }),
    exactly(5, "derivePassword", derive_password),
    exactly(2, "encryptAES", encrypt),
    exactly(2, "decryptAES", decrypt),
];

pub fn block(c: &mut Call, salt: &[u8]) -> Result<[u8; BLOCK]> {
    let mut random = c.engine.random(salt)?;
    Ok(std::array::from_fn(|_| random.byte()))
}

fn letters(c: &mut Call, is_wanted: fn(&u8) -> bool) -> Result {
    let count = c.count(0).or_else(|_| c.int(0).map(|_| 0))?;
    check_text(count)?;
    let mut random = c.engine.random(b"letters")?;
    let bytes = std::iter::repeat_with(|| random.byte() & 0x7f);
    Ok(bytes.filter(is_wanted).take(count).collect::<Vec<_>>().into())
}

fn bcrypt(c: &mut Call, index: usize) -> Result<String> {
    let password = c.text(index)?;
    if password.len() > 72 {
        return Err("the password is longer than 72 bytes".into());
    }
    c.engine.spend(SLOW)?;
    let (salt, key) = (block(c, password)?, [&**password, &[0]].concat());
    let hash = bcrypt::bcrypt(BCRYPT_COST, salt, &key[..key.len().min(72)]);
    let digits = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
    Ok(format!("$2a${BCRYPT_COST}${}{}", digits.encode(salt), digits.encode(&hash[..23])))
}

fn cipher(password: &[u8]) -> Aes256 {
    let key: [u8; 32] = std::array::from_fn(|at| password.get(at).copied().unwrap_or(0));
    Aes256::new(&key.into())
}

/// CBC, with the first vector in front.
fn encrypt(c: &mut Call) -> Result {
    let (cipher, plain) = (cipher(c.text(0)?), c.text(1)?);
    if plain.is_empty() {
        return Ok("".into());
    }
    let padding = BLOCK - plain.len() % BLOCK;
    let mut last = block(c, plain)?;
    let mut bytes = last.to_vec();
    for part in [plain, &vec![padding as u8; padding][..]].concat().chunks(BLOCK) {
        last.iter_mut().zip(part).for_each(|(sealed, byte)| *sealed ^= byte);
        cipher.encrypt_block((&mut last).into());
        bytes.extend(last);
    }
    Ok(base64_encode(&bytes).into())
}

fn decrypt(c: &mut Call) -> Result {
    const MALFORMED: &str = "the text was not encrypted with this password";
    let (cipher, sealed) = (cipher(c.text(0)?), base64_decode(c.text(1)?).ok_or(MALFORMED)?);
    if sealed.is_empty() {
        return Ok("".into());
    }
    let mut plain =
        sealed.get(BLOCK..).filter(|it| it.len() % BLOCK == 0).ok_or(MALFORMED)?.to_vec();
    plain
        .as_chunks_mut::<BLOCK>()
        .0
        .iter_mut()
        .for_each(|block| cipher.decrypt_block(block.into()));
    plain.iter_mut().zip(&sealed).for_each(|(byte, before)| *byte ^= before);
    let length = plain.last().and_then(|padding| plain.len().checked_sub((*padding).into()));
    Ok(plain[..length.ok_or(MALFORMED)?].into())
}

/// The shapes of the Master Password algorithm.
fn shapes(style: &str) -> Option<Vec<String>> {
    let fixed = |all: &str| Some(all.split(' ').map(Into::into).collect());
    match style {
        "maximum" => fixed("anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno"),
        "medium" => fixed("CvcnoCvc CvcCvcno"),
        "short" => fixed("Cvcn"),
        "basic" => fixed("aaanaaan aannaaan aaannaaa"),
        "pin" => fixed("nnnn"),
        "long" => {
            let shape = |ends: &str, cut| {
                let mut shape: String = ends.chars().map(|end| format!("Cvc{end}")).collect();
                shape.insert_str(cut, "no");
                shape
            };
            let ends = ["vvv", "cvv", "vcv", "vvc", "ccv", "vcc", "cvc"];
            Some(ends.iter().flat_map(|ends| [4, 8, 12].map(|cut| shape(ends, cut))).collect())
        }
        _ => None,
    }
}

fn alphabet(class: char) -> String {
    const CONSONANTS: &str = "BCDFGHJKLMNPQRSTVWXYZ";
    match class {
        'C' => CONSONANTS.into(),
        'c' => CONSONANTS.to_lowercase(),
        'v' => "aeiou".into(),
        'n' => "0123456789".into(),
        'o' => "@&%?,=[]_:-+*$#!'^~;()/.".into(),
        'a' => format!("AEIOUaeiou{CONSONANTS}{}", alphabet('c')),
        _ => format!("{}0123456789!@#$%^&*()", alphabet('a')),
    }
}

fn derive_password(c: &mut Call) -> Result {
    let (counter, style) = (c.int(0)? as u32, c.str(1)?);
    let Some(shapes) = shapes(&style) else {
        return Ok(format!("cannot find password template {style}").into());
    };
    c.engine.spend(SLOW)?;
    let scoped = |text: &[u8]| {
        [&b"com.lyndir.masterpassword"[..], &(text.len() as u32).to_be_bytes(), text].concat()
    };
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2).map_err(|error| error.to_string())?;
    scrypt::scrypt(c.text(2)?, &scoped(c.text(3)?), &cost, &mut key)
        .map_err(|error| error.to_string())?;
    let mac = Hmac::<Sha256>::new(&key.into()).chain_update(scoped(c.text(4)?));
    let seed = mac.chain_update(counter.to_be_bytes()).finalize().into_bytes();
    let pick = |(class, byte): (char, &u8)| {
        let letters = alphabet(class).into_bytes();
        letters[usize::from(*byte) % letters.len()]
    };
    let shape = &shapes[usize::from(seed[0]) % shapes.len()];
    Ok(shape.chars().zip(&seed[1..]).map(pick).collect::<Vec<_>>().into())
}
