//! The `gpg` renderer, which like Salt's has the machine's own `gpg` decrypt each message.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::{Problem, Result};

use crate::data::{Settings, mapping};
use crate::render::Scope;

const START: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// Replaces each armoured message in the texts of `data`.
pub fn decrypt(scope: &Scope, data: &Value) -> Result<Value> {
    Ok(match data {
        Value::Dict(all) => Value::Dict(
            all.entries()
                .into_iter()
                .map(|(key, it)| Ok((key, decrypt(scope, &it)?)))
                .collect::<Result<_>>()?,
        ),
        Value::List(all) => {
            all.to_vec().iter().map(|it| decrypt(scope, it)).collect::<Result<_>>()?
        }
        Value::Str(text) if text.contains(START) => {
            let (mut rest, mut plain) = (&**text, String::new());
            while let Some((before, (message, after))) =
                rest.split_once(START).and_then(|(before, it)| Some((before, it.split_once(END)?)))
            {
                plain.extend([before, &decrypt_message(scope, &[START, message, END].concat())?]);
                rest = after;
            }
            (plain + rest).trim_end_matches('\n').into()
        }
        other => other.clone(),
    })
}

fn decrypt_message(scope: &Scope, message: &str) -> Result<String> {
    let config = &scope.session.config;
    let home = config
        .text("gpg_keydir")
        .unwrap_or_else(|| config.text("config_dir").unwrap_or_default() + "/gpgkeys");
    let options = Dict::from_iter([
        ("stdin", Value::from(message.replace("\\n", "\n"))),
        ("env", crate::data::single("GNUPGHOME", &home)),
    ]);
    let arguments = Args {
        positional: vec!["gpg --batch --no-tty --quiet --decrypt".into()],
        named: super::named(&options),
    };
    let outcome =
        mapping(&super::call(scope, "cmd.run_all", arguments)?, "the answer of `cmd.run_all`")?;
    if outcome.flag("retcode") {
        let why = outcome.text("stderr").unwrap_or_default();
        return Err(Problem::new(format!(
            "a message cannot be decrypted with the keys in `{home}`: {why}"
        )));
    }
    let plain = outcome.text("stdout").unwrap_or_default();
    scope
        .session
        .secrets
        .borrow_mut()
        .extend(plain.lines().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned));
    Ok(plain)
}
