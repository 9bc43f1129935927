//! DNS records at a provider with an HTTP API. The host adds the token: this code never sees it.

use std::time::Duration;

use saltern_sdk::Field;
use saltern_sdk::prelude::*;

#[cfg(test)]
mod tests;

const POLL_EVERY: Duration = Duration::from_millis(250);

/// One DNS record.
#[derive(Clone, Spec)]
#[spec(kind = "dns.record", survey)]
struct Record {
    /// The provider's API, such as `https://dns.example.org/v1`.
    #[spec(replace)]
    api: String,
    /// The full name, such as `www.example.org`.
    #[spec(replace)]
    name: String,
    /// What sort of record it is.
    #[spec(rename = "type", replace)]
    sort: Sort,
    /// The address, name or text that it holds.
    value: String,
    /// For how many seconds it may be cached. Left out, the provider decides.
    ttl: Option<u32>,
}

#[derive(Clone, Copy, Spec)]
enum Sort {
    #[spec(rename = "A")]
    Ipv4,
    #[spec(rename = "AAAA")]
    Ipv6,
    #[spec(rename = "CNAME")]
    Alias,
    #[spec(rename = "TXT")]
    Text,
}

/// A request to the endpoint `api` in `plugin.yaml`.
fn api(method: &str, path: &[&str]) -> Request {
    Request::new("api", method, path)
}

fn text<'a>(answer: &'a Value, key: &str) -> Result<&'a str> {
    answer[key].as_str().ok_or_else(|| Problem::new(format!("the API's answer has no `{key}`")))
}

/// A refusal or an odd answer is an error. Taking it for "no records" would plan to create them all.
fn list(host: &Reader, request: Request) -> Result<Vec<Value>> {
    match host.send(request)?.json()? {
        Value::Array(records) => Ok(records),
        _ => Err(Problem::new("the API's answer is not a list of records")),
    }
}

impl Record {
    fn pick(&self, records: &[Value]) -> Option<Value> {
        let sort = self.sort.to_json();
        records.iter().find(|it| it["name"] == self.name && it["type"] == sort).cloned()
    }

    /// This record as the provider has it.
    fn find(&self, host: &Reader) -> Result<Option<Value>> {
        Ok(match host.hint() {
            Some(hint) => hint.get(0).cloned(),
            None => self.pick(&list(host, api("GET", &["records"]).query("name", &self.name))?),
        })
    }

    fn submit(&self, host: &Writer, request: Request) -> Result<Value> {
        let (name, sort) = (&self.name, self.sort.to_json());
        let body = json!({ "name": name, "type": sort, "value": self.value, "ttl": self.ttl });
        // The key is the same after a crash, and with it the host may safely send this twice.
        host.send(request.header("Idempotency-Key", host.attempt()).json(&body))?.json()
    }
}

impl State for Record {
    fn describe(&self) -> Result<Description> {
        // Two spellings of one name would be two identities for one record.
        let plain = self.name.trim_end_matches('.').to_lowercase();
        if self.name != plain {
            let problem = Problem::new("a name is in lower case, with no dot at its end");
            return Err(problem.field("/name").hint(format!("write `{plain}`")));
        }
        let (api, sort) = (self.api.trim_end_matches('/'), String::from_json(self.sort.to_json())?);
        Ok(Description {
            identity: Some(format!("{api}/{plain}/{sort}")),
            ..Description::default()
        })
    }

    /// One request for all the records. Each hint is a list with that record, or an empty one.
    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        let all = list(host, api("GET", &["records"]))?;
        Ok(specs.iter().map(|spec| Value::from_iter(spec.pick(&all))).collect())
    }

    fn read(&self, host: &Reader) -> Result<Option<Self>> {
        let Some(found) = self.find(host)? else { return Ok(None) };
        host.output("id", text(&found, "id")?);
        let (value, ttl) = (text(&found, "value")?.into(), Field::from_json(found["ttl"].clone())?);
        Ok(Some(Self { value, ttl, ..self.clone() }))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let answer = if let Some(operation) = host.token() {
            host.send(api("GET", &["operations", operation]))?.json()?
        } else if let Some(found) = self.find(host)? {
            self.submit(host, api("PATCH", &["records", text(&found, "id")?]))?
        } else {
            self.submit(host, api("POST", &["records"]))?
        };
        // The API answers with the record, or with an operation that is still making it.
        if let Some(operation) = answer["operation"].as_str() {
            return host.pending(operation, POLL_EVERY);
        }
        host.output("id", text(&answer, "id")?);
        Ok(())
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        let Some(found) = self.find(host)? else { return Ok(()) };
        let response = host.send(api("DELETE", &["records", text(&found, "id")?]))?;
        if response.status == 404 { Ok(()) } else { response.success() }
    }
}

export_plugin!(Record);
