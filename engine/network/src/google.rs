//! Google's access tokens, from a key file or the metadata server.
//!
//! `gcp_auth` signs, and asks the metadata server. The exchange goes over our own connections, as
//! the library's ignore the proxy variables, have no time-out, and drop Google's reason for a no.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gcp_auth::{CustomServiceAccount, MetadataServiceAccount, TokenProvider};
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use saltern_model::{Context, Problem, Result, because, credential_text};
use serde_json::{Value, json};

use crate::transport::{Attempt, cause, driver};
use crate::{Address, Exchange, Network, renewal};

/// Without the second, GKE knows an account only by its number, and no binding by e-mail holds.
const SCOPES: [&str; 2] = [
    "https://www.googleapis.com/auth/cloud-platform",
    "https://www.googleapis.com/auth/userinfo.email",
];
const TOKEN_URIS: [&str; 3] = [
    "https://oauth2.googleapis.com/token",
    "https://accounts.google.com/o/oauth2/token",
    "https://www.googleapis.com/oauth2/v4/token",
];
/// The longest that Google lets an assertion live.
const ASSERTION_SECONDS: i64 = 3600;

pub struct Account {
    proof: Proof,
    token: Mutex<Option<(String, Instant)>>,
}

enum Proof {
    Service {
        email: String,
        key_id: Value,
        key: Box<CustomServiceAccount>,
        audience: String,
        at: Address,
    },
    /// What `gcloud auth application-default login` writes, as a form.
    User {
        form: String,
        at: Address,
    },
    Metadata,
}

impl Account {
    /// With no key file, the metadata server is asked.
    pub fn new(file: Option<&[u8]>, network: &Network) -> Result<Self> {
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|it| !it.is_empty());
        check_variables(is_set, file.is_none())?;
        match file {
            Some(file) => Self::of_key(file, network).context(|| "its key cannot be used".into()),
            None => Ok(Self { proof: Proof::Metadata, token: Mutex::default() }),
        }
    }

    /// No error quotes the file.
    fn of_key(file: &[u8], network: &Network) -> Result<Self> {
        let key: Value = serde_json::from_str(&credential_text(file))
            .map_err(|_| Problem::new("it is not JSON"))?;
        let text = |name: &str| {
            key[name].as_str().ok_or_else(|| Problem::new(format!("it has no `{name}`")))
        };
        let audience = text("token_uri").unwrap_or(TOKEN_URIS[0]);
        let at = token_address(audience, network)?;
        let proof = match text("type").unwrap_or("service_account") {
            "service_account" => Proof::Service {
                email: text("client_email")?.into(),
                key_id: key["private_key_id"].clone(),
                key: signing_key(text("private_key")?)?.into(),
                audience: audience.into(),
                at,
            },
            "authorized_user" => {
                let mut fields = vec![("grant_type", "refresh_token")];
                for name in ["client_id", "client_secret", "refresh_token"] {
                    fields.push((name, text(name)?));
                }
                Proof::User { form: form(&fields), at }
            }
            other => {
                let other: String = other.chars().take(40).collect();
                return Err(Problem::new(format!("keys of the type `{other}` are not supported"))
                    .hint("use a `service_account` or an `authorized_user` key"));
            }
        };
        Ok(Self { proof, token: Mutex::default() })
    }

    /// Sends with a token, and after a 401 once more with a new one.
    pub fn signed(&self, network: &Network, send: impl Fn(&str) -> Attempt) -> Attempt {
        let mut token = self.token(network, None)?;
        let mut result = send(&token)?;
        if result.as_ref().is_ok_and(|reply| reply.status == 401) {
            token = self.token(network, Some(&token))?;
            result = send(&token)?;
        }
        result.iter_mut().for_each(|reply| reply.hide(&token));
        Ok(result)
    }

    fn token(&self, network: &Network, refused: Option<&str>) -> Result<String> {
        let mut slot = self.token.lock();
        let is_good = |(token, end): &&(String, Instant)| {
            Some(token.as_str()) != refused && Instant::now() < *end
        };
        if let Some((token, _)) = slot.as_ref().filter(is_good) {
            return Ok(token.clone());
        }
        let asked = Instant::now();
        let (token, life) =
            self.fetch(network).map_err(|it| because("cannot sign in to Google", it))?;
        Ok(slot.insert((token, asked + renewal(life))).0.clone())
    }

    fn fetch(&self, network: &Network) -> Result<(String, Duration)> {
        match &self.proof {
            Proof::User { form, at } => redeem(network, at, form.clone()),
            Proof::Service { email, key_id, key, audience, at } => {
                let now = jiff::Timestamp::now().as_second();
                let header = json!({ "alg": "RS256", "typ": "JWT", "kid": key_id });
                let claims = json!({
                    "iss": email, "aud": audience, "scope": SCOPES.join(" "),
                    "iat": now, "exp": now + ASSERTION_SECONDS,
                });
                let parts =
                    [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()));
                let signed = parts.join(".");
                let signature =
                    BASE64_URL_SAFE_NO_PAD.encode(key.signer().sign(signed.as_bytes())?);
                let grant = ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                redeem(network, at, form(&[grant, ("assertion", &format!("{signed}.{signature}"))]))
            }
            Proof::Metadata => {
                let ask = async { MetadataServiceAccount::new().await?.token(&SCOPES).await };
                let patience = network.limits.connect_time.0;
                let token =
                    driver()?.block_on(async { tokio::time::timeout(patience, ask).await })?;
                let token = token.map_err(|error| {
                    Problem::new(format!("the metadata server gave no token: {}", cause(&error)))
                })?;
                let life = token.expires_at().duration_since(jiff::Timestamp::now());
                Ok((token.as_str().into(), life.try_into().unwrap_or_default()))
            }
        }
    }
}

/// Other clients follow these to another server or another account. To pass over one would change
/// what its user meant to leave alone.
fn check_variables(is_set: impl Fn(&str) -> bool, asks_metadata_server: bool) -> Result<()> {
    let always = ["STORAGE_EMULATOR_HOST", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"].into_iter();
    let mut all = always.chain(asks_metadata_server.then_some("GCE_METADATA_HOST"));
    match all.find(|name| is_set(name)) {
        Some(name) => Err(Problem::new(format!("`{name}` is set, and is not supported"))
            .hint("unset it to go on without it")),
        None => Ok(()),
    }
}

fn signing_key(pem: &str) -> Result<CustomServiceAccount> {
    let file = json!({ "private_key": pem, "client_email": "", "token_uri": "" });
    CustomServiceAccount::from_json(&file.to_string()).map_err(|error| match error {
        gcp_auth::Error::Io(what, _) if what.contains("certificates") => Problem::new(what),
        _ => Problem::new("its `private_key` is not an RSA key in PEM"),
    })
}

/// A key may come from a source, so only the operator can have its proof sent anywhere but Google.
fn token_address(uri: &str, network: &Network) -> Result<Address> {
    let root = network.operator.google_endpoint.as_deref();
    match (TOKEN_URIS.contains(&uri), root) {
        (true, None) => Address::parse(uri),
        (true, Some(root)) => Address::parse(&format!("{}/token", root.trim_end_matches('/'))),
        (false, _) => {
            let own = Address::parse(uri)?;
            if root.map(Address::parse).transpose()?.is_some_and(|root| root.is_beside(&own)) {
                return Ok(own);
            }
            Err(Problem::new(format!("its `token_uri`, `{own}`, is not Google's"))
                .hint("to use another server, set SALTERN_GCP_ENDPOINT to it"))
        }
    }
}

fn form(fields: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn redeem(network: &Network, at: &Address, form: String) -> Result<(String, Duration)> {
    let url = at.join("").ok_or_else(|| Problem::new(format!("`{at}` is no token endpoint")))?;
    let mut exchange = Exchange { body: form.into(), ..Exchange::new(at, Method::POST, url) };
    let content_type = HeaderValue::from_static("application/x-www-form-urlencoded");
    exchange.headers.insert(http::header::CONTENT_TYPE, content_type);
    let reply = network.send(exchange, &mut false)?;
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    if let Some(token) = body["access_token"].as_str().filter(|_| reply.status == 200) {
        let seconds = body["expires_in"].as_u64().unwrap_or(600).min(86_400);
        return Ok((token.into(), Duration::from_secs(seconds)));
    }
    let words = [&body["error"], &body["error_description"], &body["error"]["message"]];
    let words =
        String::from_iter(words.iter().filter_map(|it| Some(format!(": {}", it.as_str()?))));
    Err(Problem::new(format!("`{at}` answered {}{words}", reply.status)))
}

#[cfg(test)]
mod tests {
    use super::check_variables;

    #[test]
    fn another_metadata_server_matters_only_to_an_account_with_no_key() {
        let is_set = |name: &str| name == "GCE_METADATA_HOST";
        assert!(check_variables(is_set, true).is_err());
        assert!(check_variables(is_set, false).is_ok());
    }
}
