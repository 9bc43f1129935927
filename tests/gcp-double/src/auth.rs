//! The service account, the exchange of its JWTs, and the access tokens.

use std::collections::{BTreeMap, VecDeque};
use std::error::Error;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use rsa::sha2::Sha256;
use rsa::{PrivateKey, PublicKey};
use serde_json::{Value, json};

use crate::error::{self, Cause};
use crate::http::{Reply, Request};
use crate::json::Json;
use crate::names::random_hex;

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// Google's own libraries put this in `aud`, whatever `token_uri` says.
const GOOGLE_AUDIENCE: &str = "https://oauth2.googleapis.com/token";
const CLOCK_SKEW_SECONDS: i64 = 300;

pub struct Token {
    pub text: String,
    pub expires_millis: i64,
}

pub struct Auth {
    key: PublicKey,
    key_id: String,
    email: String,
    token_uri: String,
    pub issued: Vec<Token>,
    /// Tokens to issue before any random one.
    pub upcoming: VecDeque<String>,
    pub token_seconds: u32,
}

impl Auth {
    /// Makes a service account, and writes its key file.
    pub fn create(project: &str, base: &str, key_file: &Path) -> Result<Self, Box<dyn Error>> {
        let private_key = PrivateKey::new(&mut getrandom::SysRng, 2048)?;
        let auth = Self {
            key: private_key.to_public_key(),
            key_id: random_hex(40),
            email: format!("deployer@{project}.iam.gserviceaccount.com"),
            token_uri: format!("{base}/token"),
            issued: Vec::new(),
            upcoming: VecDeque::new(),
            token_seconds: 3599,
        };
        let contents = json!({
            "type": "service_account",
            "project_id": project,
            "private_key_id": auth.key_id,
            "private_key": private_key.to_pkcs8_pem(LineEnding::LF)?.as_str(),
            "client_email": auth.email,
            "client_id": "104729000000000000001",
            "token_uri": auth.token_uri,
        });
        (OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(key_file))
            .and_then(|mut file| writeln!(file, "{contents:#}"))
            .map_err(|error| format!("cannot write {}: {error}", key_file.display()))?;
        Ok(auth)
    }

    pub fn exchange(&mut self, request: &Request, now_millis: i64) -> Reply {
        let refuse = |error: &str, why: &str| {
            Reply::Json(400, json!({"error": error, "error_description": why}))
        };
        if request.method != "POST" || !request.has_type("application/x-www-form-urlencoded") {
            return refuse("invalid_request", "Expected a POST of a form");
        }
        let form: BTreeMap<_, _> = form_urlencoded::parse(&request.body).collect();
        if form.get("grant_type").is_none_or(|grant| grant != GRANT_TYPE) {
            return refuse("unsupported_grant_type", "Invalid grant_type");
        }
        if let Err(why) = self.verify(form.get("assertion").map_or("", |jwt| jwt)) {
            return refuse("invalid_grant", why);
        }
        let text = self.upcoming.pop_front().unwrap_or_else(|| format!("ya29.{}", random_hex(64)));
        let answer =
            json!({"access_token": text, "expires_in": self.token_seconds, "token_type": "Bearer"});
        let expires_millis = now_millis + i64::from(self.token_seconds) * 1000;
        self.issued.push(Token { text, expires_millis });
        Reply::Json(200, answer)
    }

    fn verify(&self, jwt: &str) -> Result<(), &'static str> {
        const MALFORMED: &str = "Invalid JWT: it must be three parts in base64url";
        // Google accepts padding, and `gcp_auth` sends it.
        let decode = |part: &str| {
            BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).map_err(|_| MALFORMED)
        };
        let parse = |part| serde_json::from_slice::<Value>(&decode(part)?).map_err(|_| MALFORMED);
        let (signed, signature) = jwt.rsplit_once('.').ok_or(MALFORMED)?;
        let (header, claims) = signed.split_once('.').ok_or(MALFORMED)?;
        let (header, claims) = (parse(header)?, parse(claims)?);
        let signature = decode(signature)?;

        // The client cannot see the stepped clock, so its claims are held to the real one.
        let now = Timestamp::now().as_second();
        let (issued, expires) = (claims.integer("iat"), claims.integer("exp"));
        let checks = [
            (header["alg"] == "RS256", "Invalid JWT: alg must be RS256"),
            (!header.has("kid") || header["kid"] == self.key_id, "Invalid JWT: unknown kid"),
            (
                self.key.pkcs1v15_verify::<Sha256>(signed.as_bytes(), &signature).is_ok(),
                "Invalid JWT Signature.",
            ),
            (claims["iss"] == self.email, "Invalid JWT: iss is not the account"),
            (
                [self.token_uri.as_str(), GOOGLE_AUDIENCE].contains(&claims.text("aud")),
                "Invalid JWT: aud is not the token endpoint",
            ),
            (
                claims.text("scope").split(' ').any(|scope| scope == SCOPE),
                "Invalid JWT: scope lacks cloud-platform",
            ),
            (
                issued <= now + CLOCK_SKEW_SECONDS
                    && expires > now
                    && (1..=3600).contains(&expires.saturating_sub(issued)),
                "Invalid JWT: exp must be in the future, and at most an hour after iat",
            ),
        ];
        checks.into_iter().find(|(passed, _)| !passed).map_or(Ok(()), |(_, why)| Err(why))
    }

    pub fn authenticate(&self, request: &Request, now_millis: i64) -> error::Result<()> {
        let given = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let mut live = self.issued.iter().filter(|token| token.expires_millis > now_millis);
        if live.any(|token| Some(token.text.as_str()) == given) {
            return Ok(());
        }
        Err(Cause::Unauthenticated.because("Request had invalid authentication credentials."))
    }
}
