//! The certificates and the broker's accounts. All come from the master's one key, so any master
//! that holds it makes the same.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use nkeys::{KeyPair, KeyPairType};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use saltern_model::{Result, sha256};
use serde_json::{Value, json};

use super::registry::Revoked;
use crate::Secret;
use crate::door::SERVER_NAME;
use crate::wire::{ASK, DOWN, INBOX, SIGN, UP, subject};

/// What goes before an Ed25519 seed in PKCS #8 (RFC 8410).
const PKCS8_HEAD: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
/// A revocation covers what was issued up to its time. This one leaves no clock a say.
const FOR_EVER: i64 = 1 << 40;
/// A pass bears this plus its era in place of its time, for the same reason.
const ERAS: i64 = FOR_EVER / 2;
const UNLIMITED: i64 = -1;
/// A minion needs two.
const MOST_SUBSCRIPTIONS: i64 = 16;

pub struct Certificates {
    /// These three in PEM.
    pub authority: String,
    pub server: String,
    pub server_key: String,
    pub tls: Arc<rustls::ServerConfig>,
}

impl Certificates {
    pub fn of(secret: &Secret) -> Result<Self> {
        let pkcs8 =
            |purpose| PrivatePkcs8KeyDer::from([PKCS8_HEAD, &secret.derive(purpose)].concat());
        let key = |purpose| {
            rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&pkcs8(purpose), &rcgen::PKCS_ED25519)
        };
        let (signer, server_key) = (key("tls authority")?, key("tls server")?);
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "Saltern master");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let mut server = CertificateParams::new([SERVER_NAME.to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, SERVER_NAME);
        let server = server.signed_by(&server_key, &Issuer::from_params(&authority, &signer))?;
        let chain = vec![CertificateDer::clone(server.der())];
        let tls = rustls::ServerConfig::builder_with_provider(crate::provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        Ok(Self {
            authority: authority.self_signed(&signer)?.pem(),
            server: server.pem(),
            server_key: server_key.serialize_pem(),
            tls: tls.with_single_cert(chain, pkcs8("tls server").into())?.into(),
        })
    }
}

/// The keys behind NATS's JWTs.
pub struct Accounts {
    operator: KeyPair,
    system: KeyPair,
    fleet: KeyPair,
    /// The master's, in either account.
    pub user: KeyPair,
}

impl Accounts {
    /// `operator` signs the fleet's account, if the cluster is somebody else's.
    pub fn of(secret: &Secret, operator: Option<KeyPair>) -> Result<Self> {
        let key = |kind, purpose| KeyPair::new_from_raw(kind, secret.derive(purpose));
        Ok(Self {
            operator: operator.map_or_else(|| key(KeyPairType::Operator, "nats operator"), Ok)?,
            system: key(KeyPairType::Account, "nats system")?,
            fleet: key(KeyPairType::Account, "nats fleet")?,
            user: key(KeyPairType::User, "nats user")?,
        })
    }

    pub fn system_key(&self) -> String {
        self.system.public_key()
    }

    pub fn operator_jwt(&self) -> Result<String> {
        let claims = json!({ "type": "operator", "system_account": self.system_key() });
        jwt(&self.operator, &self.operator.public_key(), "saltern", now(), claims)
    }

    pub fn system_jwt(&self) -> Result<String> {
        jwt(
            &self.operator,
            &self.system_key(),
            "SYS",
            now(),
            json!({ "type": "account", "limits": limits() }),
        )
    }

    pub fn fleet_jwt(&self, Revoked { era, keys }: &Revoked) -> Result<String> {
        let mut limits = limits();
        for name in ["disk_storage", "streams", "consumer"] {
            limits[name] = UNLIMITED.into();
        }
        let earlier = [("*", ERAS + i64::from(*era) - 1)];
        let revocations = Value::from_iter(keys.iter().map(|it| (&**it, FOR_EVER)).chain(earlier));
        let claims = json!({ "type": "account", "limits": limits, "revocations": revocations });
        jwt(&self.operator, &self.fleet.public_key(), "saltern", now(), claims)
    }

    pub fn system_user_jwt(&self) -> Result<String> {
        jwt(&self.system, &self.user.public_key(), "master", now(), user(UNLIMITED))
    }

    /// It outlasts every era.
    pub fn master_jwt(&self) -> Result<String> {
        jwt(&self.fleet, &self.user.public_key(), "master", FOR_EVER, user(UNLIMITED))
    }

    /// It may use the subjects that end in its own key, and no others.
    pub fn minion_jwt(&self, id: &str, nkey: &str, era: u32) -> Result<String> {
        let mut claims = user(MOST_SUBSCRIPTIONS);
        claims["pub"] = json!({ "allow": ([UP, ASK, SIGN].map(|it| subject(it, nkey))) });
        claims["sub"] = json!({ "allow": [subject(DOWN, nkey), subject(INBOX, nkey) + ".>"] });
        jwt(&self.fleet, nkey, id, ERAS + i64::from(era), claims)
    }
}

fn limits() -> Value {
    let unlimited = ["subs", "data", "payload", "imports", "exports", "conn"];
    let unlimited = unlimited.map(|it| (it, json!(UNLIMITED)));
    unlimited.into_iter().chain([("wildcards", json!(true))]).collect()
}

fn user(subscriptions: i64) -> Value {
    json!({ "type": "user", "subs": subscriptions, "data": UNLIMITED, "payload": UNLIMITED })
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn jwt(
    issuer: &KeyPair,
    subject: &str,
    name: &str,
    issued: i64,
    mut nats: Value,
) -> Result<String> {
    nats["version"] = 2.into();
    let by = issuer.public_key();
    let mut claims =
        json!({ "iat": issued, "iss": by, "sub": subject, "name": name, "nats": nats });
    claims["jti"] = sha256(claims.to_string()).into();
    let head = BASE64.encode(r#"{"typ":"JWT","alg":"ed25519-nkey"}"#);
    let signed = format!("{head}.{}", BASE64.encode(claims.to_string()));
    Ok(format!("{signed}.{}", BASE64.encode(issuer.sign(signed.as_bytes())?)))
}
