//! Which of a master's minions a target means.

use saltern_fleet_protocol::{Member, Target};
use saltern_jinja::{Dict, Value};
use saltern_sdk::{Level, Problem, Result, log};

use crate::data::{Settings, comma_separated, repacked, texts};
use crate::matching::Minion;
use crate::output::in_words;
use crate::render::first_problem;
use crate::session::Session;

pub fn select(session: &Session, target: &Target, members: &[Member]) -> Result<Vec<String>> {
    let Target { matcher, expression, delimiter } = target;
    // Unlike a top file, `salt -L` lets a list have spaces.
    let expression = &match &**matcher {
        "list" => comma_separated(Some(expression.as_str().into())).join(","),
        _ => expression.clone(),
    };
    let nodegroups = repacked(session.config.get("nodegroups"));
    if matcher == "nodegroup" && nodegroups.given(expression).is_none() {
        return Err(Problem::new(format!("the master's config has no node group `{expression}`")));
    }
    let letters = letters(target, &nodegroups);
    let reads_pillar = matcher.starts_with("pillar") || letters.contains(['I', 'J']);
    let reads_grains = reads_pillar
        || matcher.starts_with("grain")
        || matcher == "ipcidr"
        || letters.contains(['G', 'P', 'S']);
    let mut ids = Vec::new();
    // Of one that has never told its grains, not even `not G@…` is known to hold.
    for member in members.iter().filter(|it| !reads_grains || !it.facts.is_null()) {
        let grains = Value::from(&member.facts).as_dict().cloned().unwrap_or_default();
        grains.insert("id", &member.id);
        let pillar =
            if reads_pillar { session.on_behalf_of(member)?.pillar() } else { Ok(Dict::new()) };
        let pillar = match pillar.map_err(first_problem) {
            Ok(pillar) => pillar,
            Err(problem) => {
                log(
                    Level::Warn,
                    format!("`{}` is left out of a target: {}", member.id, in_words(&problem)),
                );
                continue;
            }
        };
        let minion = Minion {
            id: &member.id,
            grains: &grains,
            pillar: &pillar,
            nodegroups: Some(nodegroups.clone()),
        };
        if minion.matches(matcher, expression, delimiter)? {
            ids.push(member.id.clone());
        }
    }
    Ok(ids)
}

/// The letters of the matchers that a compound target uses, in its node groups too.
fn letters(Target { matcher, expression, .. }: &Target, nodegroups: &Dict) -> String {
    let mut pending = match &**matcher {
        "compound" => vec![expression.clone()],
        "nodegroup" => vec![format!("N@{expression}")],
        _ => Vec::new(),
    };
    let (mut letters, unseen) = (String::new(), nodegroups.copy());
    while let Some(text) = pending.pop() {
        for (head, name) in text.split_whitespace().filter_map(|it| it.split_once('@')) {
            letters.extend(head.chars().next());
            pending.extend(texts((head == "N").then(|| unseen.remove(name)).flatten()));
        }
    }
    letters
}
