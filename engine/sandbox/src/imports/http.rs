//! `http`: the declared endpoints, with credentials that the guest never sees.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use saltern_model::protocol::manifest::Endpoint;
use saltern_model::{Context, MASK, Problem, Result};

use super::wit::http::{Request, Response};
use super::{Answer, Host, answer, wit};
use crate::network::Exchange;

const ALWAYS_ALLOWED_HEADERS: [&str; 2] = ["accept", "content-type"];

impl Host {
    /// The request as it may go out, still without credentials.
    fn permit<'m>(
        &self,
        endpoint: Option<&'m Endpoint>,
        request: Request,
    ) -> Result<(&'m Endpoint, Exchange)> {
        let Request { endpoint: name, method, path, headers, body } = request;
        let outside =
            |what: String| Problem::new(format!("tried to {what}, which is outside its grant"));
        let granted = endpoint.zip(self.grant.endpoints.get(&name));
        let (endpoint, address) =
            granted.ok_or_else(|| outside(format!("reach the endpoint `{name}`")))?;
        let changes = !endpoint.read_only_methods().contains(&method.as_str());
        if changes && !endpoint.methods.contains(&method) {
            return Err(outside(format!("send {method} to `{name}`")));
        }
        if changes && !self.grant.phase.may_write() {
            return Err(Problem::new(format!("tried to send {method} to `{name}` during a plan")));
        }
        let url = address
            .join(&path)
            .ok_or_else(|| outside(format!("reach `{path}` through `{name}`")))?;
        let mut allowed = HeaderMap::new();
        for (header, value) in headers {
            let mut listed =
                endpoint.headers.iter().map(String::as_str).chain(ALWAYS_ALLOWED_HEADERS);
            let is_listed = listed.any(|it| it.eq_ignore_ascii_case(&header));
            let parsed = HeaderName::try_from(&header).ok().zip(HeaderValue::try_from(value).ok());
            let (header, value) = parsed
                .filter(|_| is_listed)
                .ok_or_else(|| outside(format!("set that `{header}` header")))?;
            allowed.append(header, value);
        }
        let (address, method) = (address.clone(), method.parse()?);
        Ok((endpoint, Exchange { address, method, url, headers: allowed, body, changes }))
    }

    fn exchange(&mut self, endpoint: &Endpoint, mut exchange: Exchange) -> Result<Response> {
        let settings = &self.runtime.settings;
        let mut secret = "";
        if let Some(auth) = &endpoint.auth {
            let unfit = || format!("the secret `{}` cannot go in a header", auth.secret);
            secret = str::from_utf8(settings.secret(&auth.secret)?).context(unfit)?;
            secret = secret.trim_start_matches('\u{feff}').trim();
            let mut value =
                HeaderValue::try_from(format!("{}{secret}", auth.prefix)).context(unfit)?;
            value.set_sensitive(true);
            exchange.headers.insert(HeaderName::try_from(&auth.header)?, value);
        }
        let reply =
            self.runtime.network.send(&exchange, &settings.limits, &mut self.grant.in_doubt)?;
        // A server that echoes the request, as some error pages do, must not hand the secret over.
        let mut echoes = saltern_model::Redactor::default();
        echoes.add(secret);
        let header = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), echoes.text(&String::from_utf8_lossy(value.as_bytes())).into_owned())
        };
        let body =
            echoes.spellings().iter().fold(reply.body, |body, echo| masked(body, echo.as_bytes()));
        Ok(Response {
            status: reply.status,
            headers: reply.headers.iter().map(header).collect(),
            body,
        })
    }
}

fn masked(body: Vec<u8>, secret: &[u8]) -> Vec<u8> {
    let (mut clean, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(&body, secret) {
        clean.extend([&body[copied..at], MASK.as_bytes()].concat());
        copied = at + secret.len();
    }
    if copied == 0 { body } else { [&clean, &body[copied..]].concat() }
}

impl wit::http::Host for Host {
    fn send(&mut self, request: Request) -> Answer<Response> {
        let plugin = self.plugin.clone();
        let endpoint = plugin.manifest().capabilities.endpoints.get(&request.endpoint);
        let (endpoint, exchange) =
            self.permit(endpoint, request).map_err(|problem| self.stop(problem))?;
        let response = self.exchange(endpoint, exchange);
        // These say nothing of the operation. Taking them for its end would make it start again.
        let is_unheard =
            matches!(response, Err(_) | Ok(Response { status: 401 | 403 | 408 | 429 | 500.., .. }));
        self.grant.in_doubt |= self.grant.is_polling && is_unheard;
        answer(response)
    }
}
