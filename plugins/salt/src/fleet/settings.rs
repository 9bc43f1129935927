//! The settings of a master or a minion that are for the engine.

use saltern_fleet_protocol::Settings;
use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result};

use crate::agenda::milliseconds;
use crate::config::{GIVEN_USER, HAS_MASTER, is_master};
use crate::data::{Settings as _, texts};

const RET_PORT: u16 = 4506;
const PUBLISH_PORT: u16 = 4505;

pub fn read(config: &Dict) -> Result<Settings> {
    let role = if is_master(config) { "master" } else { "minion" };
    let root = config.text("root_dir").unwrap_or_default();
    // A folder of its own in each, so that Salt's files stay as they are.
    let folder = |path: String| match path.starts_with(&format!("{}/", root.trim_end_matches('/')))
    {
        true => format!("{path}/saltern"),
        false => format!("{}/{}/saltern", root.trim_end_matches('/'), path.trim_start_matches('/')),
    };
    let given_port = |key| config.given(key).map(|it| port(key, &it.to_string())).transpose();
    let time = |key, usual| config.given(key).map_or(Ok(usual * 1000), |it| milliseconds(key, &it));
    let door_port =
        given_port(if is_master(config) { "ret_port" } else { "master_port" })?.unwrap_or(RET_PORT);
    let kind = config.text("master_type").unwrap_or_else(|| "str".into());
    if !["str", "failover", "disable"].contains(&&*kind) {
        return Err(Problem::new(format!("the `master_type` `{kind}` is not supported")));
    }
    if !is_master(config) && config.flag("startup_states") {
        return Err(Problem::new("the setting `startup_states` is not supported")
            .hint("give a job of the `schedule` the setting `run_on_start: true`"));
    }
    let masters = texts(config.get("master").filter(|_| config.flag(HAS_MASTER)));
    let hours = config.given("keep_jobs").map(|it| milliseconds("keep_jobs", &it)).transpose()?;
    Ok(Settings {
        id: config.text("id").unwrap_or_default(),
        user: config.text(GIVEN_USER),
        keys: folder(config.text("pki_dir").unwrap_or_else(|| format!("/etc/salt/pki/{role}"))),
        cache: folder(config.text("cachedir").unwrap_or_default()),
        masters: masters.iter().map(|it| address(it, door_port)).collect::<Result<_>>()?,
        master_fingerprint: config.text("master_finger").filter(|it| !it.is_empty()),
        interface: config.text("interface").unwrap_or_else(|| "0.0.0.0".into()),
        door_port,
        broker_port: given_port("publish_port")?
            .or((door_port == RET_PORT).then_some(PUBLISH_PORT)),
        accepts_all: matches!(config.get("auto_accept"), Some(Value::Bool(true))),
        timeout_ms: time("timeout", 5)?,
        keep_jobs_ms: time(
            "keep_jobs_seconds",
            hours.map_or(86_400, |it| it.saturating_mul(3600) / 1000),
        )?,
        poll_ms: time("gitfs_update_interval", 60)?,
    })
}

fn port(key: &str, text: &str) -> Result<u16> {
    text.parse().map_err(|_| Problem::new(format!("`{text}` in `{key}` is no port")))
}

/// `HOST`, `HOST:PORT`, an address of IPv6, or one in brackets with a port.
fn address(text: &str, usual: u16) -> Result<(String, u16)> {
    let (host, given) = match text.rsplit_once(':') {
        Some((host, given)) if !host.contains(':') || host.ends_with(']') => {
            (host, port("master", given)?)
        }
        _ => (text, usual),
    };
    Ok((host.trim_matches(['[', ']']).into(), given))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_master_is_a_host_with_or_without_a_port() {
        for (text, host, port) in [
            ("salt", "salt", 1),
            ("salt:2", "salt", 2),
            ("::1", "::1", 1),
            ("[::1]", "::1", 1),
            ("[::1]:2", "::1", 2),
        ] {
            assert_eq!(address(text, 1).unwrap(), (host.into(), port), "{text}");
        }
        assert!(address("salt:http", 1).is_err());
    }
}
