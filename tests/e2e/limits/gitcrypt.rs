//! GPG keys and messages at git-crypt's limits. They open nothing, but why not shows how far each
//! was read.

use super::capped;
use crate::support::{Ran, Site};

const COPIES: &str = ".git-crypt/keys/default/0";
const WAS_READ: &str = "no exported GPG key is a collaborator's";
const WAS_NOT_READ: &str = "it is no key file that is encrypted to a GPG key";
/// Of a packet's tag and length.
const HEADER: usize = 6;

fn packet(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[0xc0 | tag, 255][..], &u32::try_from(body.len()).unwrap().to_be_bytes(), body].concat()
}

fn rsa_key(bits: u16) -> Vec<u8> {
    let (modulus, exponent) = (vec![1; bits.div_ceil(8).into()], [0, 2, 3]);
    packet(5, &[&[4, 0, 0, 0, 0, 1][..], &bits.to_be_bytes(), &modulus, &exponent].concat())
}

/// Of `size` bytes in all.
fn message(recipients: usize, size: usize) -> Vec<u8> {
    let keys = packet(1, b"\x03stranger\x01").repeat(recipients);
    let data = packet(18, &vec![1; size - keys.len() - HEADER]);
    [keys, data].concat()
}

fn locked_site() -> Site {
    let site = Site::new("");
    site.write(".gitattributes", "*.yaml filter=git-crypt\n");
    site.write("a.yaml", "\0GITCRYPT\0a nonce and a text");
    site.write(format!("{COPIES}/0.gpg"), message(1, 1000));
    site.write("../key", rsa_key(2048));
    site.write("../bin/gpg", "#!/bin/sh\nexit 127\n");
    site.ask("chmod +x ../bin/gpg; git init -q");
    site
}

fn render(site: &Site) -> Ran {
    let path = format!("{}/bin:{}", site.root().display(), std::env::var("PATH").unwrap());
    let ran = site.start(capped(site, "render --secret gitcrypt=../key").env("PATH", path)).wait();
    ran.exits(1).says("git-crypt has locked it")
}

#[test]
fn a_key_has_at_most_1000_copies() {
    let site = locked_site();
    site.ask(&format!("touch {COPIES}/{{1..999}}.gpg"));
    render(&site).says(WAS_READ);
    site.write(format!("{COPIES}/1000.gpg"), "");
    render(&site).says("more than 1000 copies of the key").never_says(WAS_READ);
}

#[test]
fn a_copy_has_at_most_1_mib_and_16_recipients() {
    let site = locked_site();
    let with = |recipients, size| {
        site.write(format!("{COPIES}/0.gpg"), message(recipients, size));
        render(&site)
    };
    with(16, 1 << 20).says(WAS_READ);
    with(17, 1 << 20).says(WAS_NOT_READ).never_says(WAS_READ);
    with(16, (1 << 20) + 1).says(WAS_NOT_READ).never_says(WAS_READ);
}

#[test]
fn an_rsa_key_has_at_most_16384_bits() {
    let site = locked_site();
    site.write("../key", rsa_key(16_384));
    render(&site).says(WAS_READ);
    site.write("../key", rsa_key(16_385));
    render(&site).says("the secret `gitcrypt` is of no use").never_says(WAS_READ);
}
