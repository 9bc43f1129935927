//! A crontab in the form that Salt keeps, so that its entries are taken over.

const MARK: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub comment: String,
    pub identifier: Option<String>,
    pub is_disabled: bool,
    /// Five fields, or one like `@daily`.
    pub times: Vec<String>,
    pub command: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Crontab {
    /// The user's own lines, above the mark.
    own: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub jobs: Vec<Job>,
    /// Comments that no job follows.
    trailing: Vec<String>,
}

impl Crontab {
    pub fn parse(text: &str) -> Self {
        let (mut lines, mut tab) = (text.lines(), Self::default());
        tab.own.extend(lines.by_ref().take_while(|line| *line != MARK).map(Into::into));
        for line in lines.map(str::trim).filter(|line| !line.is_empty()) {
            let mut rest = line.strip_prefix(DISABLED).unwrap_or(line);
            let variable = rest.split_once('=').filter(|it| !it.0.trim_end().contains([' ', '\t']));
            if rest.starts_with('#') {
                tab.trailing.push(line.into());
            } else if let Some((name, value)) = variable {
                tab.variables.push((name.trim().into(), value.trim().into()));
            } else {
                let mut times = Vec::new();
                for _ in 0..if rest.starts_with('@') { 1 } else { 5 } {
                    let (field, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
                    times.push(field.into());
                    rest = after.trim_start();
                }
                let above = Vec::from_iter(
                    tab.trailing.drain(..).map(|it| it.trim_start_matches(['#', ' ']).to_owned()),
                );
                let above = above.join("\n");
                let (comment, identifier) = above
                    .split_once(IDENTIFIER)
                    .map_or((&*above, None), |(a, b)| (a, b.lines().next()));
                tab.jobs.push(Job {
                    comment: comment.trim().into(),
                    identifier: identifier.map(Into::into),
                    is_disabled: line.starts_with(DISABLED),
                    times,
                    command: rest.into(),
                });
            }
        }
        tab
    }

    pub fn text(&self) -> String {
        let mut lines = [&self.own[..], &[MARK.into()]].concat();
        lines.extend(self.variables.iter().map(|(name, value)| format!("{name}={value}")));
        for job in &self.jobs {
            let identifier = job.identifier.as_ref().map(|it| format!(" {IDENTIFIER}{it}"));
            let comment = job.comment.replace('\n', "\n# ") + &identifier.unwrap_or_default();
            lines.extend((!comment.is_empty()).then(|| format!("# {}", comment.trim_start())));
            let mark = if job.is_disabled { DISABLED } else { "" };
            lines.push(format!("{mark}{} {}", job.times.join(" "), job.command));
        }
        crate::joined(lines.iter().chain(&self.trailing))
    }

    /// The job with this identifier, or else one that has none and runs this command.
    pub fn find(&self, identifier: Option<&str>, command: &str) -> Option<usize> {
        let named = self
            .jobs
            .iter()
            .position(|it| it.identifier.is_some() && it.identifier.as_deref() == identifier);
        named.or_else(|| {
            self.jobs.iter().position(|it| it.identifier.is_none() && it.command == command)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crontab_in_salts_form_comes_back_as_it_was() {
        let text = format!(
            "1 * * * * mine\n{MARK}\nMAILTO=ops\n# two\n# lines {IDENTIFIER}backup\n\
             {DISABLED}5 4 * * 1 A=b  dump --to=x\n@reboot up\n# the end\n"
        );
        let tab = Crontab::parse(&text);
        assert_eq!(tab.text(), text);
        assert_eq!(tab.jobs[0].command, "A=b  dump --to=x");
        assert_eq!(tab.find(Some("backup"), "other"), Some(0));
        assert_eq!(tab.find(Some("new"), "up"), Some(1));
        assert_eq!(tab.find(None, "mine"), None);
    }
}
