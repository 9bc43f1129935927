//! Reads and checks `plugin.yaml`. A manifest is its author's claim, and is checked like any input.

use std::collections::BTreeMap;

use saltern_protocol::access::{Notes, Scope};
use saltern_protocol::connection::Provider;
use saltern_protocol::manifest::{Endpoint, Manifest};
use saltern_protocol::text::decode_text;
use saltern_protocol::{CALL_KIND, JOIN_KIND, Origin, Problem, STACK_KIND, pointer};

use crate::Result;

/// Headers that say where a request goes, who sends it, or what its method really is.
const HOST_HEADERS: [&str; 9] = [
    "connection",
    "content-length",
    "host",
    "proxy-authorization",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// Reads one of Saltern's own YAML files. An error has its line.
pub fn read_yaml<T: serde::de::DeserializeOwned>(file: &str, bytes: Vec<u8>) -> Result<T> {
    let text = decode_text(file, bytes)?;
    let is_blank = text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
    serde_yaml::from_str(if is_blank { "{}" } else { &text }).map_err(|error| {
        let small = |number: usize| u32::try_from(number).unwrap_or(0);
        let (line, column) = error.location().map_or((0, 0), |at| (at.line(), at.column()));
        let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        Problem::new(message).at(Origin {
            file: file.into(),
            line: small(line),
            column: small(column),
        })
    })
}

/// Adds the kinds or the functions that the SDK left in a section.
pub fn add<T: serde::de::DeserializeOwned>(
    what: &str,
    known: &mut BTreeMap<String, T>,
    section: &[u8],
) -> Result<()> {
    for entries in serde_json::Deserializer::from_slice(section).into_iter::<BTreeMap<String, T>>()
    {
        for (name, entry) in entries? {
            if known.insert(name.clone(), entry).is_some() {
                return Err(Problem::new(format!("the {what} `{name}` is declared twice")).hint(
                    format!("the SDK derives `{what}s`, so `plugin.yaml` need not list them"),
                ));
            }
        }
    }
    Ok(())
}

/// Fails unless a manifest makes sense. The problem's `field` points into the manifest.
pub fn check_manifest(manifest: &Manifest) -> Result<()> {
    let Manifest { name, capabilities, .. } = manifest;
    let is_plain =
        |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || matches!(it, '-' | '_');
    if name.len() > 64
        || !name.starts_with(|it: char| it.is_ascii_lowercase())
        || !name.chars().all(is_plain)
    {
        return Err(Problem::new(format!("`{name}` cannot name a plugin"))
            .field("/name")
            .hint("use up to 64 lower-case letters, digits, `-` and `_`, starting with a letter"));
    }
    for (name, kind) in &manifest.kinds {
        let field = pointer::child("/kinds", name);
        if ["", STACK_KIND, JOIN_KIND, CALL_KIND].contains(&name.as_str()) {
            return Err(Problem::new(format!("`{name}` cannot name a kind")).field(field));
        }
        Notes::of(&kind.schema)
            .map_err(|cause| Problem::new(format!("kind `{name}`: {cause}")).field(field))?;
    }
    for (name, function) in &manifest.functions {
        Notes::of(&function.schema).map_err(|cause| {
            Problem::new(format!("function `{name}`: {cause}"))
                .field(pointer::child("/functions", name))
        })?;
    }
    for (name, beacon) in &manifest.beacons {
        Notes::of(&beacon.schema).map_err(|cause| {
            Problem::new(format!("beacon `{name}`: {cause}"))
                .field(pointer::child("/beacons", name))
        })?;
    }
    if manifest.filter.as_ref().is_some_and(|it| it.magic.is_empty() && it.attributes.is_empty()) {
        return Err(Problem::new("a filter needs `magic` or `attributes`, to claim its files")
            .field("/filter"));
    }
    for (name, endpoint) in &capabilities.endpoints {
        check_endpoint(endpoint).map_err(|cause| {
            let inner = cause.field.as_deref().unwrap_or_default();
            Problem::new(format!("endpoint `{name}`: {cause}"))
                .field(pointer::child("/capabilities/endpoints", name) + inner)
        })?;
    }
    if capabilities
        .endpoints
        .values()
        .any(|it| it.provider.is_some_and(|it| Some(it) != capabilities.provider()))
    {
        return Err(Problem::new("a plugin's endpoints can have only one `provider`")
            .field("/capabilities/endpoints"));
    }
    if capabilities.programs.iter().any(|it| it.argv.first().is_none_or(|it| it.contains('*'))) {
        return Err(Problem::new("each `argv` must start with a program's name")
            .field("/capabilities/programs"));
    }
    for fixed in &capabilities.paths {
        if !fixed.path.starts_with('/') || fixed.grant.is_command() || fixed.grant == Scope::Link {
            return Err(Problem::new(format!("`{}` cannot be a fixed path", fixed.path))
                .field("/capabilities/paths")
                .hint("it must be absolute, and its grant `read`, `file`, `directory`, `tree` or `removal`"));
        }
    }
    Ok(())
}

/// A provider's credentials go only where that provider's own servers are.
fn check_address(Endpoint { url, field, variable, auth, provider, .. }: &Endpoint) -> Result<()> {
    let is_googles = |url: &str| {
        let service =
            url.strip_prefix("https://").and_then(|it| it.strip_suffix(".googleapis.com"));
        service.is_some_and(|it| it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'))
    };
    Err(Problem::new(match provider {
        _ if variable.is_some() && (url.is_none() || field.is_some()) => {
            "`variable` needs a `url`, and rules out `field`"
        }
        // A secret is approved for one URL.
        _ if variable.is_some() && (auth.is_some() || provider.is_some()) => {
            "`variable` rules out `auth` and `provider`"
        }
        None if url.is_none() && field.is_none() => "it needs a `url`, a `field` or a `provider`",
        Some(_) if field.is_some() || auth.is_some() => "`provider` rules out `field` and `auth`",
        Some(Provider::Kubernetes) if url.is_some() => "a cluster has no fixed `url`",
        Some(Provider::Google) if !url.as_deref().is_some_and(is_googles) => {
            "with this provider, `url` must be `https://SERVICE.googleapis.com`"
        }
        _ => return Ok(()),
    }))
}

fn check_endpoint(endpoint: &Endpoint) -> Result<()> {
    check_address(endpoint)?;
    let read_only = endpoint.read_only_methods();
    let changing = endpoint.methods.iter().map(|method| ("/methods", method.as_str()));
    for (field, method) in changing.chain(read_only.iter().map(|method| ("/read-only", *method))) {
        // TRACE would echo the credentials, and CONNECT would leave the endpoint.
        if !method.bytes().all(|it| it.is_ascii_uppercase())
            || matches!(method, "" | "TRACE" | "CONNECT")
        {
            return Err(Problem::new(format!("the method `{method}` is not allowed")).field(field));
        }
    }
    let filled = endpoint.auth.as_ref().map(|auth| auth.header.to_lowercase());
    let mut headers = endpoint.headers.iter().map(|header| header.to_lowercase());
    let is_hosts = |header: &String| HOST_HEADERS.contains(&header.as_str());
    let listed = headers.find(|it| is_hosts(it) || Some(it) == filled.as_ref());
    match Some("/headers").zip(listed).or(Some("/auth").zip(filled.filter(is_hosts))) {
        Some((field, header)) => {
            Err(Problem::new(format!("only the host may set the header `{header}`")).field(field))
        }
        None => Ok(()),
    }
}

/// Fails unless the manifest's roles are those that the component exports.
pub fn check_roles(manifest: &Manifest, exports: &[String]) -> Result<()> {
    let roles = [
        ("state", "kinds", !manifest.kinds.is_empty()),
        ("functions", "functions", !manifest.functions.is_empty()),
        ("beacon", "beacons", !manifest.beacons.is_empty()),
        ("generator", "generator", manifest.generator.is_some()),
        ("filter", "filter", manifest.filter.is_some()),
        ("policy", "policy", manifest.policy.is_some()),
    ];
    for (role, key, declared) in roles {
        let interface = format!("saltern:plugin/{role}@");
        match (declared, exports.iter().any(|name| name.starts_with(&interface))) {
            (true, false) => {
                Err(format!("the manifest has `{key}`, but the {role} role is not exported"))
            }
            (false, true) => {
                Err(format!("the {role} role is exported, but the manifest has no `{key}`"))
            }
            _ => Ok(()),
        }
        .map_err(Problem::new)?;
    }
    if roles.iter().all(|(_, _, declared)| !declared) {
        return Err(Problem::new(
            "the component exports no role: state, functions, beacon, generator, filter or policy",
        ));
    }
    Ok(())
}
