//! As much of OpenPGP (RFC 4880, RFC 6637, and GnuPG's OCB packet) as opens a message that GnuPG
//! wrote for an RSA or Curve25519 key. It only decrypts, and checks no signature.

mod cipher;
mod message;
mod packet;
mod secret_key;

pub use message::Message;
pub use secret_key::SecretKey;

fn unsupported(what: impl std::fmt::Display) -> saltern_sdk::Problem {
    saltern_sdk::Problem::new(format!("{what} is not supported, but through `gpg`"))
}

fn damaged() -> saltern_sdk::Problem {
    saltern_sdk::Problem::new("a GPG message or key is damaged")
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    bytes.iter().fold(0_u16, |sum, byte| sum.wrapping_add((*byte).into())).to_be_bytes()
}
