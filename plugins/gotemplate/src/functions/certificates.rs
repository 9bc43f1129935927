//! X.509 certificates with the fields that Sprig gives them.

use std::net::IpAddr;

use super::der::{self, OCTETS, OID, SEQUENCE, bits, element, integer, sequence};
use super::keys::{self, RSA_WITH_SHA256, RsaKey};
use super::secrets::{SLOW, block};
use super::{Call, Function, base64_decode, exactly};
use crate::time::Time;
use crate::{Object, Result, Text, Value, World};

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "genPrivateKey", |c| {
        c.engine.spend(SLOW)?;
        Ok(keys::generate(&c.str(0)?, c.engine.random(b"key")?)?.into())
    }),
    exactly(2, "genCA", |c| issue(c, Role::Authority)),
    exactly(3, "genCAWithKey", |c| issue(c, Role::Authority)),
    exactly(4, "genSelfSignedCert", |c| issue(c, Role::SelfSigned)),
    exactly(5, "genSelfSignedCertWithKey", |c| issue(c, Role::SelfSigned)),
    exactly(5, "genSignedCert", |c| issue(c, Role::Signed)),
    exactly(6, "genSignedCertWithKey", |c| issue(c, Role::Signed)),
    exactly(2, "buildCustomCert", |c| {
        let decode = |index| {
            base64_decode(c.text(index)?).map(Text::from).ok_or_else(|| c.wrong(index, "base 64"))
        };
        let pair = Pair { certificate: decode(0)?, key: decode(1)? };
        Issuer::of(&pair.certificate)?;
        der::from_pem(&pair.key.lossy()).ok_or("the key is not in PEM")?;
        Ok(Value::object(pair))
    }),
];

const TRUE: &[u8] = b"\x01\x01\xff";
const COMMON_NAME: &[u8] = b"\x55\x04\x03";
const SERVER_AND_CLIENT: &[u8] =
    b"\x30\x14\x06\x08\x2b\x06\x01\x05\x05\x07\x03\x01\x06\x08\x2b\x06\x01\x05\x05\x07\x03\x02";
// The last numbers of the extensions' identifiers, after 2.5.29.
const SUBJECT_KEY: u8 = 14;
const KEY_USAGE: u8 = 15;
const OTHER_NAMES: u8 = 17;
const CONSTRAINTS: u8 = 19;
const AUTHORITY_KEY: u8 = 35;
const EXTENDED_USAGE: u8 = 37;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Authority,
    SelfSigned,
    Signed,
}

struct Pair {
    certificate: Text,
    key: Text,
}

impl Object for Pair {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![("Cert", self.certificate.clone().into()), ("Key", self.key.clone().into())]
    }
}

/// What a certificate repeats of the one that signs it.
struct Issuer {
    name: Vec<u8>,
    key_identifier: Option<Vec<u8>>,
}

impl Issuer {
    fn of(certificate: &Text) -> Result<Self> {
        let read = || {
            let (_, bytes) = der::from_pem(&certificate.lossy())?;
            let fields = der::elements(der::inside(&bytes)?.first()?.1)?;
            let name =
                element(SEQUENCE, fields.iter().filter(|(tag, _)| *tag == SEQUENCE).nth(3)?.1);
            let extensions =
                fields.iter().find(|(tag, _)| *tag == 0xa3).and_then(|(_, it)| der::inside(it));
            let key_identifier =
                extensions.into_iter().flatten().find_map(|(_, it)| match der::elements(it)?[..] {
                    [(OID, [0x55, 0x1d, SUBJECT_KEY]), .., (_, value)] => {
                        Some(der::elements(value)?.first()?.1.into())
                    }
                    _ => None,
                });
            Some(Self { name, key_identifier })
        };
        read().ok_or_else(|| "the certificate is not X.509 in PEM".into())
    }
}

fn extension(number: u8, is_critical: bool, value: &[u8]) -> Vec<u8> {
    sequence(&[
        &element(OID, &[0x55, 0x1d, number]),
        if is_critical { TRUE } else { &[] },
        &element(OCTETS, value),
    ])
}

fn name(common: &[u8]) -> Vec<u8> {
    if common.is_empty() {
        return sequence(&[]);
    }
    let is_printable =
        common.iter().all(|it| it.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(it));
    let text = element(if is_printable { 0x13 } else { 0x0c }, common);
    sequence(&[&element(0x31, &sequence(&[&element(OID, COMMON_NAME), &text]))])
}

fn date(time: Time) -> Vec<u8> {
    let text = time.format("20060102150405") + "Z";
    if text.as_str() < "2050" {
        element(0x17, &text.as_bytes()[2..])
    } else {
        element(0x18, text.as_bytes())
    }
}

fn other_names(c: &Call) -> Result<Vec<u8>> {
    let texts = |index| -> Result<Vec<&Text>> {
        let items: &[Value] = if c.is_typeless_nil(index) { &[] } else { c.list(index)? };
        items
            .iter()
            .map(|it| it.as_text().ok_or_else(|| c.wrong(index, "a list of strings")))
            .collect()
    };
    let mut names: Vec<u8> = texts(2)?.into_iter().flat_map(|host| element(0x82, host)).collect();
    for address in texts(1)? {
        names.extend(match address.lossy().parse().map_err(|_| "an IP address is malformed")? {
            IpAddr::V4(address) => element(0x87, &address.octets()),
            IpAddr::V6(address) => element(0x87, &address.octets()),
        });
    }
    Ok(names)
}

/// A certificate starts anew each time half of its life has passed. Its key stays, so that those who
/// still hold the old one, or its authority's, go on trusting each other.
fn validity(world: &World, days: i64) -> (Time, Time) {
    let life = days.clamp(-100_000, 1_000_000) * 86_400;
    let age = world.clock.saturating_sub(world.epoch).max(0);
    let start = world.epoch + if life > 0 { age - age % (life / 2) } else { 0 };
    (Time::unix(start), Time::unix(start + life))
}

fn issue(c: &mut Call, role: Role) -> Result {
    c.engine.spend(SLOW)?;
    let is_authority = role == Role::Authority;
    let (days, key_index) = match role {
        Role::Authority => (c.int(1)?, 2),
        Role::SelfSigned => (c.int(3)?, 4),
        Role::Signed => (c.int(3)?, 5),
    };
    let key = match c.arguments.get(key_index) {
        Some(_) => RsaKey::from_pem(&c.str(key_index)?)?,
        None => RsaKey::generate(2048, c.engine.random(b"certificate")?),
    };
    let subject = name(c.text(0)?);
    let (issuer, signer) = if role == Role::Signed {
        let pair: &Pair = c.object(4, "a certificate")?;
        (Issuer::of(&pair.certificate)?, Some(RsaKey::from_pem(&pair.key.lossy())?))
    } else {
        (Issuer { name: subject.clone(), key_identifier: None }, None)
    };

    // Signing and enciphering; for an authority, signing certificates too.
    let usage = if is_authority { b"\x03\x02\x02\xa4" } else { b"\x03\x02\x05\xa0" };
    let mut extensions = vec![
        extension(KEY_USAGE, true, usage),
        extension(EXTENDED_USAGE, false, SERVER_AND_CLIENT),
        extension(CONSTRAINTS, true, &sequence(&[if is_authority { TRUE } else { &[] }])),
    ];
    if let Some(identifier) = issuer.key_identifier.filter(|_| issuer.name != subject) {
        extensions.push(extension(AUTHORITY_KEY, false, &sequence(&[&element(0x80, &identifier)])));
    }
    if is_authority {
        extensions.push(extension(SUBJECT_KEY, false, &element(OCTETS, &key.identifier())));
    } else if let names @ [_, ..] = &other_names(c)?[..] {
        extensions.push(extension(OTHER_NAMES, c.text(0)?.is_empty(), &sequence(&[names])));
    }

    let (start, end) = validity(&c.engine.world, days);
    let contents = [
        RSA_WITH_SHA256,
        &issuer.name,
        &sequence(&[&date(start), &date(end)]),
        &subject,
        &key.public_info(),
        &element(0xa3, &sequence(&[&extensions.concat()])),
    ]
    .concat();
    let signed =
        sequence(&[&element(0xa0, &integer(&[2])), &integer(&block(c, &contents)?), &contents]);
    let signature = signer.as_ref().unwrap_or(&key).sign(&signed);
    let certificate =
        der::to_pem("CERTIFICATE", &sequence(&[&signed, RSA_WITH_SHA256, &bits(&signature)]));
    Ok(Value::object(Pair { certificate: certificate.into(), key: key.to_pem().into() }))
}
