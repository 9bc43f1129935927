//! `--var` and `--var-file`, of which the later outranks the earlier.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};
use saltern_model::protocol::generator::Assignment;
use serde::{Deserialize, Serialize};

use super::pair;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables(pub Vec<Assignment>);

impl Variables {
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|assignment| match assignment {
            Assignment::Text(name, value) => Some((name.as_str(), value.as_str())),
            Assignment::File(_) => None,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|assignment| match assignment {
            Assignment::File(path) => Some(path),
            Assignment::Text(..) => None,
        })
    }
}

impl Args for Variables {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        command
            .arg(flag("var").value_name("NAME=VALUE").value_parser(pair).help("Set a variable"))
            .arg(flag("var-file").value_name("FILE").help("Set the variables in a .tfvars file"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let texts = matches.get_many::<(String, String)>("var").into_iter().flatten().cloned();
        let texts = places("var").zip(texts.map(|(name, value)| Assignment::Text(name, value)));
        let files = matches.get_many::<String>("var-file").into_iter().flatten().cloned();
        let mut all =
            Vec::from_iter(texts.chain(places("var-file").zip(files.map(Assignment::File))));
        all.sort_by_key(|(place, _)| *place);
        Ok(Self(all.into_iter().map(|(_, assignment)| assignment).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}
