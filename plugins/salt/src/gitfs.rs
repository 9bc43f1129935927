//! `gitfs_remotes`: repositories whose branches are environments.

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::{Problem, Result, Source};

use crate::data::{Settings, one_or_many, only_entry, repacked, texts};
use crate::tree::Root;

const SUPPORTED: [&str; 10] = [
    "all_saltenvs",
    "base",
    "fallback",
    "mountpoint",
    "name",
    "ref",
    "root",
    "saltenv",
    "ssl_verify",
    "update_interval",
];

/// One entry of `gitfs_remotes`.
pub struct Remote {
    url: String,
    /// Its own, over those that start with `gitfs_`.
    settings: Dict,
}

impl Remote {
    pub fn all(config: &Dict) -> Result<Vec<Self>> {
        let parse = |entry: Value| {
            let (url, own) = only_entry(&entry).unwrap_or((entry, Value::None));
            let own = repacked(Some(own));
            if let Some(key) = own.keys().iter().find(|it| !SUPPORTED.contains(&&*it.to_string())) {
                return Err(Problem::new(format!("`{key}` in `gitfs_remotes` is not supported"))
                    .hint("give a repository's credentials in Saltern's own config"));
            }
            let shared = |key| Some((key, config.given(&format!("gitfs_{key}"))?));
            let settings: Dict = SUPPORTED.into_iter().filter_map(shared).collect();
            settings.update(&own);
            Ok(Self { url: url.to_string(), settings })
        };
        one_or_many(config.get("gitfs_remotes")).into_iter().map(parse).collect()
    }

    /// The environments that the config names. Any branch or tag is one too.
    pub fn environments(&self) -> Vec<String> {
        texts(Some(repacked(self.settings.get("saltenv")).keys().into()))
    }

    /// Fetches the commit that an environment stands for.
    pub fn fetch(&self, source: &Source, environment: &str) -> Result<Root> {
        let settings = self.settings.copy();
        settings.update(&repacked(repacked(settings.get("saltenv")).get(environment)));
        let branch =
            if environment == "base" { settings.text("base") } else { Some(environment.into()) };
        let revision = settings.text("all_saltenvs").or(settings.text("ref")).or(branch);
        let fetch = |revision| source.fetch(&Download::Git { url: self.url.clone(), revision });
        let top =
            fetch(revision).or_else(|it| fetch(Some(settings.text("fallback").ok_or(it)?)))?;
        let part = |key| {
            let text = settings.text(key).unwrap_or_default();
            text.trim_start_matches("salt://").trim_matches('/').to_owned()
        };
        Ok(Root::in_source(&format!("{top}/{}", part("root"))).mounted_at(&part("mountpoint")))
    }
}
