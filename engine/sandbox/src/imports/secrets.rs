//! `secrets`: the names that the manifest lists.

use saltern_model::Problem;
use saltern_model::protocol::manifest::matches;

use super::{Answer, Host, answer, wit};
use crate::grant::Phase;

impl Host {
    fn check_secret(&mut self, name: &str) -> wasmtime::Result<()> {
        let listed = &self.plugin.manifest().capabilities.secrets;
        // A generator that takes any name would hand a filter's keys to whoever wrote the stack.
        let filters = self.grant.errand.as_ref().map(|it| &it.filters);
        let is_reserved = filters.is_some_and(|it| it.holds_secret(name));
        let allows = |pattern: &String| pattern == name || !is_reserved && matches(pattern, name);
        if self.grant.phase != Phase::Pure && listed.iter().any(allows) {
            return Ok(());
        }
        let problem = format!("tried to read the secret `{name}`, which is outside its grant");
        Err(self.stop(Problem::new(problem)))
    }
}

impl wit::secrets::Host for Host {
    fn get(&mut self, name: String) -> Answer<Vec<u8>> {
        self.check_secret(&name)?;
        answer(self.runtime.settings.secret(&name).map(Vec::from))
    }

    fn all(&mut self, name: String) -> wasmtime::Result<Vec<(String, Vec<u8>)>> {
        self.check_secret(&name)?;
        Ok(self.runtime.settings.secrets_in(&name).map(|it| (it.0.clone(), it.1.clone())).collect())
    }
}
