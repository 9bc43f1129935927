//! Private keys. The search for primes is ours, since a library's may change from one version to
//! the next, and with it every key that a stack has.

use num_bigint::BigUint;
use sha2::{Digest, Sha256};

use super::der::{self, OCTETS, OID, bits, element, integer, sequence};
use crate::Result;
use crate::random::Random;

const RSA: &[u8] = b"\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
pub const RSA_WITH_SHA256: &[u8] = b"\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b\x05\x00";
const SHA256_DIGEST_INFO: &[u8] =
    b"\x30\x31\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x01\x05\x00\x04\x20";
const ED25519: &[u8] = b"\x2b\x65\x70";
const EXPONENT: u32 = 65_537;
/// Of Miller and Rabin's test. FIPS 186-5 asks for five, for random primes of 1,024 bits.
const ROUNDS: usize = 5;
/// How many odd numbers are sieved at once, and the end of the small primes that sieve them.
const WINDOW: usize = 2048;
const SIEVE_END: usize = 1 << 18;

/// A key in PEM, as `genPrivateKey` makes it.
pub fn generate(style: &str, mut random: Random) -> Result<String> {
    Ok(match style {
        "" | "rsa" => RsaKey::generate(4096, random).to_pem(),
        "ed25519" => {
            let key = element(OCTETS, &element(OCTETS, &random.bytes(32)));
            der::to_pem(
                "PRIVATE KEY",
                &sequence(&[&integer(&[]), &sequence(&[&element(OID, ED25519)]), &key]),
            )
        }
        "dsa" | "ecdsa" => return Err(format!("`{style}` keys are not supported").into()),
        _ => format!("Unknown type {style}"),
    })
}

fn small_primes() -> Vec<usize> {
    let mut is_composite = vec![false; SIEVE_END];
    let mut primes = Vec::new();
    for number in (3..SIEVE_END).step_by(2) {
        if !is_composite[number] {
            primes.push(number);
            (number..SIEVE_END).step_by(2 * number).for_each(|it| is_composite[it] = true);
        }
    }
    primes
}

/// A prime with its two highest bits set, so that the product of two has twice its length.
fn prime(length: usize, small_primes: &[usize], random: &mut Random) -> BigUint {
    loop {
        let mut bytes = random.bytes(length);
        bytes[0] |= 0xc0;
        bytes[length - 1] |= 1;
        let start = BigUint::from_bytes_be(&bytes);
        let mut is_composite = [false; WINDOW];
        for &small in small_primes {
            let rest = (&start % small as u32).iter_u32_digits().next().unwrap_or(0) as usize;
            let distance = (small - rest) % small;
            let first = if distance.is_multiple_of(2) { distance } else { distance + small } / 2;
            (first..WINDOW).step_by(small).for_each(|it| is_composite[it] = true);
        }
        let mut candidates = (0..WINDOW).filter(|it| !is_composite[*it]).map(|it| &start + 2 * it);
        if let Some(found) = candidates.find(|it| is_probably_prime(it, random)) {
            return found;
        }
    }
}

fn is_probably_prime(number: &BigUint, random: &mut Random) -> bool {
    let less_one = number - 1_u32;
    let twos = less_one.trailing_zeros().unwrap_or(0);
    (0..ROUNDS).all(|_| {
        let base = BigUint::from_bytes_be(&random.bytes(number.bits() as usize / 8 - 1)) + 2_u32;
        let power = base.modpow(&(&less_one >> twos), number);
        let is_one = power.bits() == 1;
        let squares = std::iter::successors(Some(power), |it| Some(it * it % number));
        is_one || squares.take(twos as usize).any(|it| it == less_one)
    })
}

/// The numbers of PKCS #1: n, e, d, p, q, d mod (p - 1), d mod (q - 1), and 1/q mod p.
pub struct RsaKey([BigUint; 8]);

fn number(it: &BigUint) -> Vec<u8> {
    integer(&it.to_bytes_be())
}

impl RsaKey {
    pub fn generate(size: usize, mut random: Random) -> Self {
        let (small_primes, e) = (small_primes(), BigUint::from(EXPONENT));
        loop {
            let [p, q] = [(); 2].map(|()| prime(size / 16, &small_primes, &mut random));
            let (below_p, below_q) = (&p - 1_u32, &q - 1_u32);
            if let Some((d, inverse)) = e.modinv(&(&below_p * &below_q)).zip(q.modinv(&p)) {
                let (for_p, for_q) = (&d % below_p, &d % below_q);
                return Self([&p * &q, e, d, p, q, for_p, for_q, inverse]);
            }
        }
    }

    pub fn from_pem(text: &str) -> Result<Self> {
        let read = || {
            let (label, bytes) = der::from_pem(text)?;
            let bytes =
                if label == "PRIVATE KEY" { der::inside(&bytes)?.get(2)?.1 } else { &bytes };
            let numbers: Vec<_> = der::inside(bytes)?
                .iter()
                .skip(1)
                .map(|(_, it)| BigUint::from_bytes_be(it))
                .collect();
            let key = Self(numbers.try_into().ok()?);
            let [n, _, d, p, q, ..] = &key.0;
            ((1024..=8192).contains(&n.bits()) && d < n && p * q == *n).then_some(key)
        };
        read()
            .ok_or_else(|| "the key is no RSA key in PEM, and other keys are not supported".into())
    }

    pub fn to_pem(&self) -> String {
        der::to_pem(
            "RSA PRIVATE KEY",
            &sequence(&[&integer(&[]), &self.0.each_ref().map(number).concat()]),
        )
    }

    fn public(&self) -> Vec<u8> {
        sequence(&[&number(&self.0[0]), &number(&self.0[1])])
    }

    /// The public key as a certificate holds it.
    pub fn public_info(&self) -> Vec<u8> {
        sequence(&[RSA, &bits(&self.public())])
    }

    pub fn identifier(&self) -> Vec<u8> {
        Sha256::digest(self.public())[..20].into()
    }

    /// PKCS #1 v1.5, with SHA-256.
    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        let [n, _, d, ..] = &self.0;
        let length = n.bits().div_ceil(8) as usize;
        let digest = [&[0], SHA256_DIGEST_INFO, &Sha256::digest(message)[..]].concat();
        let padded = [vec![0, 1], vec![0xff; length - digest.len() - 2], digest].concat();
        let signature = BigUint::from_bytes_be(&padded).modpow(d, n).to_bytes_be();
        [vec![0; length - signature.len()], signature].concat()
    }
}
