//! Terraform's spellings of flags, and Salt's names for commands.

use std::ffi::OsString;
use std::path::Path;

/// A link with such a name runs that command.
const SALT_NAMES: [(&str, &str); 6] = [
    ("salt", "target"),
    ("salt-call", "call"),
    ("salt-key", "key"),
    ("salt-master", "master"),
    ("salt-minion", "minion"),
    ("salt-run", "run"),
];

/// With one more dash, each is a flag of ours, or is refused under its whole name.
const LONG_FLAGS: [&str; 34] = [
    "-auto-approve",
    "-backend",
    "-backend-config",
    "-backup",
    "-chdir",
    "-compact-warnings",
    "-destroy",
    "-detailed-exitcode",
    "-exclude",
    "-force",
    "-from-module",
    "-generate-config-out",
    "-get",
    "-help",
    "-input",
    "-lock",
    "-lock-timeout",
    "-migrate-state",
    "-no-color",
    "-or-create",
    "-out",
    "-parallelism",
    "-plugin-dir",
    "-raw",
    "-refresh",
    "-refresh-only",
    "-replace",
    "-show-sensitive",
    "-state",
    "-state-out",
    "-target",
    "-var",
    "-var-file",
    "-version",
];

/// Each asks for what Saltern does anyway, or for less care than it takes.
const NEEDLESS: [&str; 11] = [
    "-backend=false",
    "-backend=true",
    "-compact-warnings",
    "-get=true",
    "-input=true",
    "-lock=false",
    "-lock=true",
    "-reconfigure",
    "-refresh=true",
    "-upgrade",
    "-upgrade=true",
];

/// The arguments, with Terraform's spellings turned into Saltern's.
pub fn with_native_spellings(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(arguments);
    let program = arguments.first().and_then(|it| Path::new(it).file_name());
    if let Some((_, command)) =
        SALT_NAMES.iter().find(|it| program.is_some_and(|name| name == it.0))
    {
        arguments.splice(..1, ["saltern".into(), command.into()]);
    }
    if arguments.get(1).is_some_and(|it| it == "target") {
        let flags = arguments.iter_mut().take_while(|it| *it != "--");
        flags.filter(|it| *it == "-C").for_each(|it| *it = "--compound".into());
    }
    if arguments.get(1).is_some_and(|word| SALT_NAMES.iter().any(|it| word == it.1)) {
        return arguments;
    }
    let (mut are_operands, mut is_output) = (false, false);
    let respell = |argument: OsString| {
        are_operands |= argument == "--";
        is_output |= argument == "output";
        let text = argument.to_str().filter(|_| !are_operands).unwrap_or_default();
        let words: &[&str] = match (text, text.split('=').next().unwrap_or_default()) {
            _ if NEEDLESS.contains(&text) => &[],
            ("-input=false", _) => &["--no-input"],
            // Scripts read Terraform's secrets this way.
            ("-json", _) if is_output => &["--output=json", "--show-secrets"],
            ("-json", _) => &["--output=json"],
            ("-show-sensitive", _) => &["--show-secrets"],
            (_, flag) if LONG_FLAGS.contains(&flag) => {
                let is_switch = ["-auto-approve", "-destroy", "-or-create"].contains(&flag);
                let text = text.strip_suffix("=true").filter(|_| is_switch).unwrap_or(text);
                return vec![format!("-{text}").into()];
            }
            _ => return vec![argument],
        };
        words.iter().map(OsString::from).collect()
    };
    arguments.into_iter().flat_map(respell).collect()
}

/// What to do in the place of a command or flag of Terraform's that Saltern lacks.
pub fn alternative(word: &str) -> Option<&'static str> {
    Some(match word {
        "import" => "write an `import` block",
        "taint" | "untaint" => "`saltern apply -replace=ADDRESS` replaces a resource",
        "refresh" | "--refresh" | "--refresh-only" => "every plan looks at the real things",
        "force-unlock" => "a lock ends with the process that holds it",
        "pull" | "push" => "see `saltern state export` and `saltern state import`",
        "version" => "see `saltern --version`",
        "console" | "fmt" | "providers" => "Saltern has nothing like it",
        _ => return None,
    })
}
