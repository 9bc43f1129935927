//! `secrets`: the names that the manifest lists.

use saltern_model::Problem;
use saltern_model::protocol::manifest::matches;

use super::{Answer, Host, answer, wit};
use crate::grant::Phase;

impl wit::secrets::Host for Host {
    fn get(&mut self, name: String) -> Answer<Vec<u8>> {
        let listed = &self.plugin.manifest().capabilities.secrets;
        if self.grant.phase == Phase::Pure || !listed.iter().any(|pattern| matches(pattern, &name))
        {
            let problem = Problem::new(format!(
                "tried to read the secret `{name}`, which is outside its grant"
            ));
            return Err(self.stop(problem));
        }
        answer(self.runtime.settings.secret(&name).map(Vec::from))
    }
}
