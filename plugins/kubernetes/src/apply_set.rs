//! The stack as an ApplySet (KEP-3659), for other tools to see. Pruning goes by the store alone.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use saltern_sdk::protocol::connection::Reach;
use sha2::{Digest, Sha256};

use crate::api::{Mode, Route};
use crate::memory::Memory;
use crate::target::home_namespace;

pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";

/// The name of a stack's ConfigMap. One that must be altered to fit gets a digest, to stay its own.
pub fn parent_name(stack: &str) -> String {
    let fit = |it: char| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '-' };
    let plain = String::from_iter(stack.chars().take(200).map(fit));
    if plain == stack && stack.ends_with(char::is_alphanumeric) {
        return format!("saltern-{stack}");
    }
    let digest = Sha256::digest(stack);
    format!(
        "saltern-{plain}-{:08x}",
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
    )
}

/// The set's id. A run that has only a part of the stack makes no set.
pub fn id(host: &Reader) -> Option<String> {
    let asked = host.asked();
    (!asked.additive).then(|| id_of(&parent_name(&asked.stack), home_namespace(host)))
}

fn id_of(name: &str, namespace: &str) -> String {
    let digest = Sha256::digest(format!("{name}.{namespace}.ConfigMap."));
    format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(digest))
}

/// Makes the parent list the kinds and namespaces of the members, or deletes it with the last one.
pub fn conclude(members: &[Object], host: &Writer) -> Result<()> {
    if host.connection().is_none_or(|it| it.reach != Reach::Open) {
        return Ok(());
    }
    let (name, namespace) = (parent_name(&host.asked().stack), home_namespace(host));
    let id = id_of(&name, namespace);
    let (mut kinds, mut namespaces) = (BTreeSet::new(), BTreeSet::new());
    for member in members.iter().map(|it| Memory(Some(it))).filter(|it| it.set() == Some(&id)) {
        kinds.extend(member.group_kind());
        namespaces.extend(member.namespace().filter(|it| *it != namespace));
    }
    if host.asked().additive {
        return Ok(());
    }
    let [kinds, namespaces] = [kinds, namespaces].map(|it| Vec::from_iter(it).join(","));
    let route = Route::core("configmaps", namespace, &name);
    let in_context = |problem: Problem| {
        let message =
            format!("the ApplySet `{namespace}/configmap/{name}` is not updated: {problem}");
        Problem { message, ..problem }
    };
    let answer = match route.metadata(host).map_err(in_context)? {
        Some(parent)
            if !parent.annotation(TOOLING).is_some_and(|it| it.starts_with("saltern/")) =>
        {
            return Err(in_context(Problem::new("that ConfigMap is another tool's")));
        }
        Some(parent) if kinds.is_empty() => route.delete(host, &parent.uid)?,
        None if kinds.is_empty() => return Ok(()),
        Some(parent)
            if parent.annotation(KINDS) == Some(&kinds)
                && parent.annotation(NAMESPACES) == Some(&namespaces) =>
        {
            return Ok(());
        }
        _ => {
            let tooling = concat!("saltern/v", env!("CARGO_PKG_VERSION"));
            let metadata = json!({
                "name": name,
                "labels": { "applyset.kubernetes.io/id": id },
                "annotations": { TOOLING: tooling, KINDS: kinds, NAMESPACES: namespaces },
            });
            let parent = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata });
            route.apply(host, &parent, Mode::Write(&id))?
        }
    };
    answer.map(drop).map_err(|refusal| in_context(refusal.problem("change it")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacks_whose_names_differ_get_parents_whose_names_do() {
        assert_eq!(parent_name("shop-2"), "saltern-shop-2");
        let names = ["a-b", "a_b", "A-b", "a-b-", "é", &"x".repeat(300)].map(parent_name);
        assert_eq!(BTreeSet::from_iter(&names).len(), names.len());
        for name in names {
            assert!(name.len() <= 253 && !name.ends_with('-'), "{name}");
            assert!(
                name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-')),
                "{name}"
            );
        }
    }
}
